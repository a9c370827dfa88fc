# SPDX-License-Identifier: GPL-2.0
#
# Usage: awk -f check_layers.awk TABLE SOURCE...
#
# Reports each #include that violates the layers in TABLE, whose format scripts/layers describes.
# The SOURCE paths must be relative to the same directory as those in TABLE.

BEGIN {
	for (i = 2; i < ARGC; i++)
		is_source[ARGV[i]] = 1
}

# Returns the value of the longest path in the table for DIRECTIVE that covers FILE, or "".
function look_up(directive, file) {
	while (file != "" && !((directive, file) in table))
		sub(/[^\/]*\/?$/, "", file)
	return file == "" ? "" : table[directive, file]
}

function normalize_path(path) {
	while (sub(/\/\.\//, "/", path) || sub(/[^\/.][^\/]*\/\.\.\//, "", path))
		;
	return path
}

# Returns the source file that NAME refers to in the current file, or "" for a system header.
function resolve_include(name, is_quoted,    directory, i) {
	directory = FILENAME
	sub(/[^\/]*$/, "", directory)
	if (is_quoted && normalize_path(directory name) in is_source)
		return normalize_path(directory name)
	for (i = 1; i <= search_count; i++)
		if (normalize_path(search_path[i] name) in is_source)
			return normalize_path(search_path[i] name)
	return ""
}

function report_violation(header, reason) {
	printf "%s:%d: includes %s, which is %s\n", FILENAME, FNR, header, reason
	failed = 1
}

function check_include(header,    layer, owner) {
	layer = look_up("layer", FILENAME)
	owner = look_up("private", header)
	if (layer && look_up("layer", header) + 0 > layer)
		report_violation(header, "in a higher layer")
	else if (owner && owner != look_up("private", FILENAME) && !look_up("public", header) &&
		 !look_up("trusted", FILENAME))
		report_violation(header, "private to its directory")
}

# The value of each path is its line number, so a higher layer has a greater value.
NR == FNR {
	if ($1 == "prefix")
		prefix = $2
	for (i = 2; i <= NF && $1 !~ /^#/; i++) {
		table[$1, prefix $i] = FNR
		if ($1 == "search")
			search_path[++search_count] = prefix $i
	}
	next
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
	split($0, fields, /["<>]/)
	check_include(resolve_include(fields[2], $0 ~ /include[ \t]*"/))
}

END { exit failed }
