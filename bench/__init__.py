"""Times mapwasm and its peers, as whole processes on the same work, and compares their outputs."""
