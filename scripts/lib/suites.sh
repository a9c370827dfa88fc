# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Running suites concurrently and counting their results. The caller lists them in $suites, puts
# the scripts/vm options of each guest in $guest_options, and defines execute_suite(), which runs
# the named suite and prints the output of scripts/guest/run-tests. If the caller sets
# $skip_lists, that directory holds each suite's list of expected skips.

logs=$top/build/${0##*/}

run_vm() {
	"$top/scripts/vm" "$@" </dev/null
}

# Builds the suites' guests one at a time, with visible progress. The arguments are further options.
build_guests() {
	local name

	for name in "${suites[@]}"; do
		# shellcheck disable=SC2086
		[[ ! ${guest_options[$name]-} ]] || run_vm ${guest_options[$name]} "$@" --build
	done
}

# Usage: summarize_results SHOW_FAILURES SUITE...
summarize_results() {
	local name inputs=()

	for name in "${@:2}"; do
		inputs+=("skip_list=${skip_lists:+$skip_lists/$name}" "$logs/$name.log")
	done
	awk -v show_failures="$1" -f "$top/scripts/lib/tap_summary.awk" "${inputs[@]}"
}

run_and_report_suite() {
	local log=$logs/$1.log start=$SECONDS status=0 summary

	execute_suite "$1" >"$log" 2>"$logs/$1.err" || status=$?
	((status == 0)) || printf '\n=== failed %s status %d\n' "$1" "$status" >>"$log"
	summary=$(summarize_results 1 "$1") || true
	((status == 0)) || summary=$(cat "$logs/$1.err" && echo "$summary")
	# shellcheck disable=SC2001
	sed "s/^/[$1] /; \$s/\$/ in $((SECONDS - start)) s/" <<<"$summary"
}

# Runs the suites two at a time, and ends with the sum of their results.
run_suites() {
	local name running=0

	mkdir -p "$logs"
	log_info "running ${suites[*]}; logs in $logs"
	for name in "${suites[@]}"; do
		((++running <= 2)) || wait -n
		run_in_background run_and_report_suite "$name"
	done
	wait
	summarize_results 0 "${suites[@]}"
}
