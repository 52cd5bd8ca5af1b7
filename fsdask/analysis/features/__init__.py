"""The table of features: how often each is selected, its effect, and its FDR."""
