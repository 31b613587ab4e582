"""Which photos show one subject, from retrieval and then the print: scenes and subjects."""
