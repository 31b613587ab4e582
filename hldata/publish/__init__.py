"""From a release to what others get: exports, subsets and withdrawals."""
