"""The linear mixed model that trials, prediction and scans share."""
