"""The fitted model: fitting, tuning, inference and calibration."""
