.PHONY: bench-files bench-history

# make bench-files [ROWS=2000000]: time and peak memory of loading a large table and writing it out.
bench-files: build
	go run -C bench ./files -rows $(or $(ROWS),2000000) ../bin/sealfeed

# The history of a table through 100 changes of 1%, beside the table itself.
bench-history: build
	go run -C bench ./files -history -rows $(or $(ROWS),1000000) ../bin/sealfeed
