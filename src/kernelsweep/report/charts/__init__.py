"""The forms of chart that the topics fill, as Vega-Lite specifications."""
