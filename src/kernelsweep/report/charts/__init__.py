"""The forms of chart that the topics fill, as Altair specifications."""
