# SPDX-License-Identifier: GPL-2.0
#
# Counts the PMU register reads and writes of each switch. The first file gives the
# kind of each address, and the second is QEMU's execution trace. Two markers enclose each timed
# region, and the regions are in row order, with one for each backend.

BEGIN {
	split(rows, row)
	nr_backends = split(backends, backend)
	printf "%-32s %-13s %7s %7s\n", "row", "backend", "reads", "writes"
}

NR == FNR {
	kind[$1] = $2
	next
}

# Trace 0: HOST [BASE/ADDRESS/FLAGS/CFLAGS]
/^Trace/ {
	split($4, field, "/")
	last = kind[field[2]]
	hits[last]++
}

# Under -icount an instruction that turns out to do I/O is logged, abandoned and run again.
/^(Stopped|cpu_io_recompile)/ {
	hits[last]--
	last = ""
}

last == "switch" && hits["mark"] {
	if (timing) {
		printf "%-32s %-13s %7.1f %7.1f\n", row[int(nr_regions / nr_backends) + 1],
		       backend[nr_regions % nr_backends + 1], hits["mrs"] / hits["switch"],
		       hits["msr"] / hits["switch"]
		nr_regions++
	}
	timing = !timing
	split("", hits)
}
