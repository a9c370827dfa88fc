# SPDX-License-Identifier: GPL-2.0
#
# Counts the TAP results in the output of scripts/guest/run-tests, and prints
# "N passed, N failed, N skipped". With show_failures=1, it first prints each
# failure with the lines that preceded it.
#
# A program that crashes, times out or deviates from its plan counts as a failure.
# With skip_list=FILE, so does a skip that matches no line of FILE. A line is
# "PROGRAM TEST # REASON", in which * matches any text.

function report_failure(message) {
	failed++
	program_failed = 1
	if (show_failures)
		printf "%s: %s\n%s", program, message, format_context()
}

function format_context(    i, text) {
	for (i = line_count > 30 ? line_count - 29 : 1; i <= line_count; i++)
		text = text "    " context[i] "\n"
	return text
}

function trim(text) {
	gsub(/^[ \t]+|[ \t]+$/, "", text)
	return text
}

function convert_glob_to_regex(glob) {
	gsub(/[][\\.^$+?(){}|]/, "\\\\&", glob)
	gsub(/\*/, ".*", glob)
	return "^" glob "$"
}

function is_expected_skip(entry,    pattern, found) {
	while (!found && (getline pattern <skip_list) > 0) {
		pattern = trim(pattern)
		found = pattern !~ /^(#|$)/ && entry ~ convert_glob_to_regex(pattern)
	}
	close(skip_list)
	return found
}

# The description is "TEST # SKIP REASON".
function count_skip(description,    test_name, entry) {
	program_skipped = 1
	match(toupper(description) " # SKIP", /# *(SKIP|XFAIL)/)
	test_name = trim(substr(description, 1, RSTART - 1))
	entry = trim(program " " test_name " # " trim(substr(description, RSTART + RLENGTH)))
	if (skip_list == "" || is_expected_skip(entry)) {
		skipped++
		return
	}
	line_count = 0
	report_failure("unexpected skip; if it is intended, add this line to " skip_list ":\n" \
		       "    " entry)
}

function finish_program(status) {
	if (plan == "")
		report_failure("printed no plan; " status)
	else if (result_count != plan)
		report_failure("printed " result_count " of " plan " results; " status)
	else if (status != "status 0" && status != "status 4" && !program_failed)
		report_failure(status)
	else if (plan == 0)
		count_skip("(all) " plan_directive)
	else if (status == "status 4" && !program_skipped && !program_failed)
		report_failure(status)
	program = ""
}

/^=== begin / {
	if (program != "")
		finish_program("output is truncated")
	program = $3
	plan = ""
	result_count = line_count = program_failed = program_skipped = 0
	next
}

/^=== end / { finish_program("status " $3); next }

# A failure of the whole suite, such as a kernel warning.
/^=== failed / {
	program = $3
	report_failure(substr($0, index($0, $3) + length($3) + 1))
	program = ""
	next
}

/^1\.\.[0-9]+/ {
	plan = substr($1, 4) + 0
	plan_directive = trim(substr($0, length($1) + 1))
	next
}

/^(not )?ok( |$)/ {
	result_count++
	if ($1 == "not") {
		report_failure($0)
	} else if (toupper($0) ~ /# *(SKIP|XFAIL)/) {
		sub(/^ok *[0-9]* */, "")
		count_skip($0)
	} else {
		passed++
	}
	line_count = 0
	next
}

NF { context[++line_count] = $0 }

END {
	if (program != "")
		finish_program("output is truncated")
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed || !passed
}
