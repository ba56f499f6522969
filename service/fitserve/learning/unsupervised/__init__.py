"""What clustering, anomaly detection and reduction share, and the parts of each."""
