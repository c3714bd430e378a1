"""Each module turns one part of the analysis into findings and figures."""
