"""What follows the network: known labels, calibration, intervals, and a baseline to compare."""
