"""`hldata ingest`: scan, group, choose the reference, judge and pair."""
