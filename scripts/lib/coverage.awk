# SPDX-License-Identifier: GPL-2.0
#
# Merges gcov's annotated sources: a line is covered if any run ran it. Prints a
# row for each file of the subsystem, and writes the other lines to $MISSED.

BEGIN { FS = ":" }

$3 == "Source" && $2 == 0 {
	file = $4 ~ /perf_counter\// && $4 !~ /_test\.[ch]$|\/tests?\// ? $4 : ""
	sub(/.*perf_counter\//, "", file)
	next
}

file != "" && $1 ~ /^ *([0-9]+\*?|#####)$/ {
	key = file ":" ($2 + 0)
	text[key] = substr($0, length($1 $2) + 3)
	ran[key] += $1 !~ /#/
}

function format_row(name, covered, lines) {
	return sprintf("%-20s %5d of %5d lines  %5.1f%%", name, covered, lines, 100 * covered / lines)
}

END {
	sort_by_location = "sort -t: -k1,1 -k2,2n >\"$MISSED\""
	for (key in ran) {
		split(key, part)
		lines[part[1]]++
		all_lines++
		if (ran[key]) {
			covered[part[1]]++
			all_covered++
		} else {
			print key ":" text[key] | sort_by_location
		}
	}
	close(sort_by_location)
	for (file in lines)
		print format_row(file, covered[file], lines[file]) | "sort"
	close("sort")
	if (!all_lines)
		exit 1
	print format_row("total", all_covered, all_lines)
}
