.PHONY: bench-files

# make bench-files [ROWS=2000000]: time and peak memory of loading a large table and writing it out.
bench-files: build
	go run -C bench ./files -rows $(or $(ROWS),2000000) ../bin/sealfeed
