"""FLIC (Zhao et al. 2018): one pixel move, under the published schedule and under ours."""
