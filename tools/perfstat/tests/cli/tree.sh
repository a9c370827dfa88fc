#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# --tree, --timeline and --per-thread on a command. STORM sets the number of forks in a storm.
# shellcheck disable=SC2016 # the commands under test are scripts themselves

# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

# Field indexes of a process row in CSV output. OWN and SUBTREE are those of the first event.
ID=2 PARENT=3 PID=4 NAME=6 START=7 THREADS=9 STATE=10 STATUS=11 LOST=12 OWN=14 SUBTREE=15

# print_fork_script N: prints a script that forks N short processes, one after another
print_fork_script()
{
	echo "i=0; while [ \$i -lt $1 ]; do (:); i=\$((i + 1)); done"
}

run_tree()
{
	run_perfstat --tree -x, -e faults "$@"
}

# run_tree_as_user KIB ARG...: runs as an ordinary user, with RLIMIT_MEMLOCK at most KIB
run_tree_as_user()
{
	[ "${as_user-}" ] || prepare_ordinary_user
	limit=$1
	shift
	# shellcheck disable=SC2086
	assert_exit_status 0 sh -c 'ulimit -l "$0" 2>/dev/null; exec "$@"' "$limit" \
		$as_user perfstat --backend "$backend" --tree -x, "$@"
}

# get_json_value KEY REGEX: prints the first value of KEY in each process object that matches REGEX
get_json_value()
{
	grep '^{"process"' out | grep -E -- "$2" | awk -v key="\"$1\" : " \
		'{ $0 = substr($0, index($0, key) + length(key)); sub(/[,}].*/, ""); print }'
}

# sum_program_counts NAME: prints the sum of the first event over the CSV rows of the program NAME
sum_program_counts()
{
	awk -F, -v name="$1" '$1 == "program" && $3 == name { sum += $7 } END { print sum + 0 }' out
}

# get_process_field INDEX NAME: prints the field of each process named NAME
get_process_field()
{
	awk -F, -v field="$1" -v name="$2" -v name_index=$NAME \
		'$1 == "process" && $name_index == name { print $field }' out
}

assert_rows_sum_to_total()
{
	assert_equal \
		"$(awk -F, -v own=$OWN '$1 == "process" { sum += $own } END { print sum }' out)" \
		"$(sum_counts faults '^[0-9]')"
}

each_process_has_its_own_counts()
{
	skip_unless_exact_task_counts
	run_tree sh -c 'perfstat-load faults 3000; (perfstat-load faults 1000; exit 7); :'
	assert_line_count 4 '^process,'
	assert_in_range 3000 "$(get_process_field $OWN perfstat-load | head -n 1)" 3300
	assert_in_range 1000 "$(get_process_field $OWN perfstat-load | tail -n 1)" 1300
	assert_equal "$(get_process_field $PARENT perfstat-load | xargs)" '1 3'
	# perf_event has no exit status, so only that of the command is known.
	assert_equal "$(get_process_field $STATUS sh | xargs)" \
		"0$([ "$backend" = perf_event ] || echo ' 7')"
	assert_equal "$(get_process_field $SUBTREE sh | head -n 1)" "$(sum_counts faults '^[0-9]')"
	assert_rows_sum_to_total
}

table_is_collapsed_and_summed_by_program()
{
	skip_unless_exact_task_counts
	run_perfstat --tree -e faults sh -c "$(print_fork_script 40); perfstat-load faults 5000; :"
	assert_match '^ \|- sh.* x (3[0-9]|40) +- '
	assert_match '^ [`|]- perfstat-load (faults 5000|\?) +[0-9]+ .* 5[0-9]{3} +[0-9.]+% #'
	assert_match '^ sh x 41 '
	assert_line_count 2 "^ total of 42 +$(awk '$2 ~ /^faults/ { print $1; exit }' out)\$"
}

# This holds even where the counts of each task are only lower bounds.
long_process_has_most_of_its_counts()
{
	run_tree sh -c 'perfstat-load work-and-exec 3000 500 true; (:); :'
	assert_line_count 3 '^process,.*,exited,'
	assert_in_range 3000 "$(get_process_field $OWN true)" 3300
	assert_rows_sum_to_total
}

json_has_an_object_for_each_process()
{
	skip_unless_exact_task_counts
	run_perfstat --tree -j -e faults sh -c "$(print_fork_script 30)"
	assert_line_count 31 \
		'^\{"process" : [0-9]+, .*"own" : \{"faults(:u)?" : [0-9]+\}, "subtree" : .*\}\}$'
}

new_threads_have_rows()
{
	skip_unless_exact_task_counts
	run_perfstat --per-thread -x, -e faults perfstat-load threads 2000 one two
	assert_line_count 3
	assert_in_range 2000 "$(sum_counts faults '^one-')" 2100
	assert_in_range 2000 "$(sum_counts faults '^two-')" 2100
}

thread_intervals_sum_to_the_total()
{
	skip_unless_exact_task_counts
	run_perfstat --per-thread -I 5 --summary -x, -e faults \
		sh -c 'perfstat-load threads 2000 one; sleep 0.1; perfstat-load threads 1000 two'
	assert_no_match 'incomplete|^summary.*<not counted>'
	# perf_event may have the count of a thread only when it exits.
	[ "$backend" = perf_counter ] || sed -i '/<not counted>/d' out
	assert_in_range 2000 "$(sum_counts faults '^summary,one-')" 2100
	assert_in_range 1000 "$(sum_counts faults '^summary,two-')" 1100
	assert_equal "$(sum_counts faults '^[0-9]')" "$(sum_counts faults ^summary)"
}

exec_from_a_thread()
{
	skip_unless_exact_task_counts
	run_tree perfstat-load exec 1000 sh -c 'perfstat-load faults 0; :'
	assert_line_count 2 '^process,'
	assert_equal "$(get_process_field $THREADS sh) $(get_process_field $STATE sh)" '2 exited'
	assert_in_range 2000 "$(get_process_field $OWN sh)" 2900
	assert_equal "$(get_process_field $PARENT perfstat-load)" "$(get_process_field $ID sh)"
	assert_rows_sum_to_total
}

reused_pids()
{
	skip_unless_guest
	saved_pid_max=$(cat /proc/sys/kernel/pid_max)
	trap 'echo "$saved_pid_max" >/proc/sys/kernel/pid_max' EXIT
	# The kernel wraps pids around to 300.
	until [ "$(sh -c 'echo $$')" -ge 300 ]; do :; done
	echo 330 >/proc/sys/kernel/pid_max
	run_tree sh -c "$(print_fork_script 60)"
	assert_line_count 60 '^process,[0-9]+,1,.*,exited,'
	assert_in_range 2 "$(get_process_field $PID sh | sort -u | wc -l)" 30
	assert_rows_sum_to_total
}

orphan_alive_at_the_end()
{
	skip_unless_exact_task_counts
	mkfifo ready_fifo
	run_tree sh -c '(perfstat-load waiting 0 >ready_fifo &); read -r _ <ready_fifo'
	kill "$(get_process_field $PID perfstat-load)"
	assert_equal "$(get_process_field $STATE perfstat-load)" running
	assert_equal "$(get_process_field $PARENT perfstat-load)" 2
	assert_in_range 1 "$(get_process_field $OWN perfstat-load)" 300
	assert_rows_sum_to_total
}

timeout_during_a_fork_storm()
{
	skip_unless_exact_task_counts
	assert_perfstat_status 124 --tree -x, -e faults --timeout 300 \
		sh -c 'while :; do (:) & (:); wait; done'
	assert_no_match 'unattributed|lost'
	assert_rows_sum_to_total
}

set_id_program_is_detached_from_an_ordinary_user()
{
	skip_unless_root
	cp "$(command -v perfstat-load)" privileged
	# The program is also unreadable, in case the file system ignores the set-id bit.
	chmod 4711 privileged
	run_tree_as_user 8192 -e faults sh -c './privileged faults 5000; :'
	assert_match '^process,2,1,.*,detached,'
	assert_no_match '^command,2,.*,privileged,faults'
	assert_in_range 1 "$(sum_counts faults '^[0-9]')" 2000
	assert_match ',faults(:u)?,.*,incomplete$'
	assert_rows_sum_to_total
}

set_id_program_is_counted_for_root()
{
	skip_unless_guest
	cp "$(command -v perfstat-load)" privileged
	chown 65534 privileged
	chmod 4755 privileged
	run_tree sh -c './privileged faults 5000; :'
	assert_equal "$(get_process_field $STATE privileged)" exited
	assert_in_range 5000 "$(get_process_field $OWN privileged)" 5300
	assert_no_match 'detached|incomplete'
	assert_rows_sum_to_total
}

special_characters_in_names_are_escaped()
{
	for format in -B '-x,' -j; do
		run_perfstat --tree $format --timeline t.svg -e faults \
			sh -c 'printf "<a>,\"\n\033[2J\377" >/proc/$$/comm'
		assert_match '<a>,.?"\\(x0a\\x1b|u000a\\u001b)\[2J\\+xff'
		assert_no_match "$(printf '\033|\377')"
	done
	assert_match '<title>&#60;a&#62;,"\\x0a\\x1b\[2J\\xff' t.svg
}

attached_with_intervals()
{
	skip_unless_exact_task_counts
	mkfifo start finished
	sh -c 'read -r _ <start; perfstat-load faults 2000; echo >finished; read -r _ <start' &
	target=$!
	trap 'kill "$target"' EXIT
	run_tree -I 20 --timeline t.json -p $target \
		sh -c 'echo >start; read -r _ <finished; sleep 0.1'
	assert_equal "$(get_process_field $PID sh)" "$target"
	assert_equal "$(get_process_field $START sh)" 0.000000000
	assert_equal "$(get_process_field $STATE sh)" running
	assert_in_range 2000 "$(get_process_field $OWN perfstat-load)" 2300
	assert_rows_sum_to_total
	assert_equal "$(grep -c '"ph":"X"' t.json)" 2
}

attached_to_two_processes()
{
	sleep 1000 &
	other=$!
	start_workload waiting 1000 a b
	trap 'kill "$workload_pid" "$other"' EXIT
	run_tree -p "$workload_pid,$other" sh -c "$trigger_command"
	assert_line_count 2 '^process,[12],,'
	assert_equal "$(get_process_field $THREADS perfstat-load)" 3
	assert_in_range 2000 "$(get_process_field $OWN perfstat-load)" 2100
	assert_rows_sum_to_total
}

# A guest is slow, so its 400 processes wrap a ring that RLIMIT_MEMLOCK limits to about 300.
fork_storm_loses_no_record_within_rlimit_memlock()
{
	skip_unless_exact_task_counts
	case $backends in
	*perf_counter*) fork_count=${STORM:-400} ;;
	*) fork_count=${STORM:-100000} ;;
	esac
	events=task-clock,minor-faults,major-faults
	[ "$backend" = perf_event ] || events=cs$(yes ,cs | head -n 11 | tr -d '\n')
	run_tree_as_user $((fork_count > 400 ? 8192 : 256)) -e "faults,$events" \
		perfstat-load storm 0 "$fork_count"
	assert_line_count $((fork_count + 1)) '^process,.*,exited,'
	assert_no_match 'lost|unattributed'
	assert_rows_sum_to_total
}

# perf_event's rings are larger, because RLIMIT_MEMLOCK is not their only allowance.
lost_records_are_reported_and_the_total_is_exact()
{
	fork_count=100
	[ "$backend" = perf_counter ] || fork_count=10000
	run_tree_as_user 8 -e faults sh -c \
		"kill -STOP \$PPID; perfstat-load storm 0 $fork_count
		perfstat-load faults 2000; kill -CONT \$PPID"
	lost=$(get_process_field $LOST '(unattributed)')
	assert_in_range 1 "$lost" $((10 * fork_count))
	assert_match "^perfstat: $lost task records were lost"
	assert_in_range 2000 "$(sum_counts faults '^[0-9]')" 3000
	assert_rows_sum_to_total
}

# The ring holds about 60 processes, and the reader starts only after the command has finished.
stalled_reader_loses_no_record()
{
	prepare_ordinary_user
	script='i=0; while [ $i -lt 200 ]; do sleep 0.02; i=$((i + 1)); done; echo 1 >finished'
	{
		yes '' | head -c 65000
		# shellcheck disable=SC2086
		sh -c 'ulimit -l 32 && exec "$@"' sh $as_user perfstat --backend "$backend" \
			--tree -x, -I 10 -e faults sh -c "$script" 2>&1
	} | { wait_for_match . finished; grep . >out; }
	assert_match '^process,1,.*,exited,0,'
	assert_no_match 'lost'
}

timeline_files()
{
	seq 10000 >T.SVG
	run_perfstat --timeline T.SVG -e faults sh -c "$(print_fork_script 4)"
	assert_equal \
		"$(head -c 4 T.SVG) $(grep -c '^<rect.*<title>sh' T.SVG) $(tail -n 1 T.SVG)" \
		'<svg 5 </svg>'
	cp T.SVG before
	assert_perfstat_status 127 --timeline T.SVG ./absent
	cmp T.SVG before

	assert_usage_error 'must end in .svg or .json' --timeline t.png touch ran
	assert_usage_error 'cannot write to absent/t.svg' --timeline absent/t.svg touch ran
	[ ! -e ran ]
	ln -s /dev/full full.json
	assert_perfstat_status 125 --timeline full.json true
	assert_match 'cannot write to full.json: No space'
}

# The sleep gives perfstat time to read the arguments from /proc.
command_line_and_directory_are_recorded()
{
	mkdir 'sub dir'
	cp "$(command -v perfstat-load)" a-program-with-a-long-name
	export SECRET=environment-value
	script='(:); (cd sub*; exec ../a-program* copy 0 0 500 "a,b" "" "$(printf "\"\033")"); :'
	run_perfstat --tree -j -e faults sh -c "$script"
	assert_match '"name" : "a-program-with-", .*"program" : "a-program-with-a-long-name"'
	assert_match '"argv" : \["../a-program-with-a-long-name", "copy", "0", "0", "500", "a,b", "", '
	assert_match '"", "\\"\\u001b"\], "cwd" : "'"$(pwd -P)"'/sub dir"'
	assert_match '^\{"process" : 2, .*"argv" : \["sh", "-c", "\(:\); \(cd .*"cwd" : "'"$(pwd -P)\""
	assert_no_match environment-value
	run_tree sh -c "$script"
	assert_match '^command,[0-9],a-program-with-a-long-name,.*/sub dir,complete,.*,500,"a,b",,"""\\x1b"$'
	assert_line_count 4 '^process,.*,exited,.*,faults(:u)?,[^,]+,[^,]+$'
	run_perfstat --tree -e faults sh -c "$script"
	assert_match '^ `- .*a-program-with-a-long-name copy 0 0 500 a,b '
}

script_has_its_full_name()
{
	printf '#!/bin/sh\nsleep 0.5; :\n' >a-script-with-a-long-name
	chmod +x a-script-with-a-long-name
	run_perfstat --tree -e faults ./a-script-with-a-long-name src/parser.c
	assert_match '^ a-script-with-a-long-name parser.c +[0-9]+ '
}

long_arguments_are_marked_as_truncated()
{
	run_perfstat --tree -j -e faults perfstat-load copy 0 0 500 "$(printf %040000d 0)"
	assert_match '"argv" : \["perfstat-load", "copy", .*0"\], "argv-truncated" : true'
}

# perfstat is stopped, so it cannot read /proc in time.
unknown_arguments_and_status_are_null()
{
	assert_perfstat_status 3 --tree -j -e faults sh -c \
		'kill -STOP $PPID; perfstat-load unknown-mode 2>/dev/null; kill -CONT $PPID; exit 3'
	assert_equal "$(get_json_value status '"name" : "sh"')" 3
	if [ "$backend" = perf_counter ]; then
		assert_match '"status" : 2, .*"argv" : \["perfstat-load", "unknown-mode"\]'
	else
		assert_match '"name" : "perfstat-load", .*"status" : null, .*"argv" : null'
	fi
}

work_before_an_exec_belongs_to_its_program()
{
	set -- perfstat-load work-and-exec 3000 500 sleep 0
	run_perfstat --tree -x, -e task-clock "$@"
	assert_in_range 500 "$(get_process_field $OWN sleep)" 100000
	assert_in_range 400 "$(sum_program_counts perfstat-load)" "$(get_process_field $OWN sleep)"
	run_perfstat --tree -e faults "$@"
	assert_match '^ perfstat-load -> sleep '
	if [ "$backend" = perf_counter ]; then
		assert_match '^ perfstat-load +3[0-9]{3} '
		assert_match '^ sleep +[0-9]{1,3} '
	else
		assert_match '^ perfstat-load -> sleep +3[0-9]{3} +100.0%'
		assert_match '^ sleep +<not counted>'
	fi
}

peak_rss_is_a_maximum()
{
	pages=$((32 * 256))
	run_perfstat --tree -x, -e peak-rss \
		sh -c "perfstat-load copy $pages 0 1000; perfstat-load copy $((pages / 2)) 0 1000; :"
	assert_in_range 32 "$(sum_counts peak-rss '^[0-9]')" 38
	assert_in_range 32 "$(get_process_field $OWN perfstat-load | head -n 1)" 38
	assert_in_range 16 "$(get_process_field $OWN perfstat-load | tail -n 1)" 22
	assert_equal "$(get_process_field $SUBTREE sh)" \
		"$(get_process_field $OWN perfstat-load | head -n 1)"
	assert_no_match unattributed
	if [ "$backend" = perf_counter ]; then
		assert_no_match '^partial,'
	else
		assert_match '^partial,2,peak-rss,1$'
	fi
}

unknown_peak_of_a_thread_is_not_zero()
{
	run_perfstat --per-thread -x, -e peak-rss perfstat-load threads 20 one two
	assert_line_count 3
	assert_no_match ',0\.00,MiB'
}

bytes_are_counted_for_each_process()
{
	[ -e /proc/self/io ] || skip_test 'needs /proc/PID/io'
	run_perfstat --tree -j -e read-bytes,write-bytes sh -c 'perfstat-load copy 0 16 1000; :'
	assert_in_range 1048576 "$(get_json_value read-bytes '"name" : "perfstat-load"')" 1060000
	assert_equal "$(get_json_value write-bytes '"name" : "perfstat-load"')" 2097152
	assert_match '^\{"counter-value" : "2097152.000000", .*"write-bytes"'
	if [ "$backend" = perf_counter ]; then
		assert_line_count 2 '"lower-bounds" : \{\}\}$'
	else
		assert_match '"perfstat-load".*"lower-bounds" : \{"own" : \["read-bytes", "write-bytes"\]'
		run_perfstat --tree -e write-bytes perfstat-load copy 0 16 1000
		assert_match '^ perfstat-load copy .* >=2097152 '
	fi
}

times_are_counted_for_each_process()
{
	run_perfstat --tree -j -e user_time,runqueue-time taskset 1 \
		sh -c 'perfstat-load spin 0 600 & perfstat-load spin 0 600; wait'
	assert_line_count 2 '"name" : "perfstat-load"'
	for time in $(get_json_value user_time '"name" : "perfstat-load"'); do
		assert_in_range 1e8 "$time" 1e9
	done
	for time in $(get_json_value runqueue-time '"name" : "perfstat-load"'); do
		assert_in_range 100 "$time" 1e6
	done
}

usage_includes_orphans()
{
	run_perfstat -x, -e user_time sh -c '(perfstat-load spin 0 300 &) | cat'
	assert_in_range 2e8 "$(sum_counts user_time)" 1e10
	assert_no_match incomplete
	[ -e /proc/self/io ] || return 0
	run_perfstat -x, -e write-bytes sh -c '(perfstat-load copy 0 16 0 &) | cat'
	assert_match '^2097152,|incomplete$|^<not counted>'
}

critical_path_and_serial_stretch()
{
	run_perfstat --tree -j -e faults sh -c 'sleep 0.3 & sleep 2 & wait; sleep 0.4; :'
	assert_equal "$(get_json_value critical '"pid"' | xargs)" 'true false true true'
	assert_in_range 2 "$(get_json_value critical-time 'sleep 2"')" 100
	assert_match '^\{"parallelism" : 0\.[0-9]+, '
	assert_match '^\{"serial-stretch" : 1, .*"main-process" : 3, "main-label" : ".*sleep 2"\}$'
	assert_no_match '^\{"(parallelism|serial-stretch)".*"(process|pid|name)"'
}

idle_process_that_took_the_time_keeps_a_row()
{
	run_perfstat --tree -e faults sh -c "$(print_fork_script 25); sleep 3; :"
	assert_match '^ `- .*sleep 3 +[0-9]+ +[0-9.]+ +3\.[0-9]+ +3\.'
	assert_match '^ \|- sh.* x 2[2-5] +- +[0-9.]+ +<=[0-9.]+ '
	assert_match '^ critical path '
	assert_match '^ The average parallelism was 0\.'
}

tracer_works_as_without_perfstat()
{
	run_tree_as_user 8192 -e faults perfstat-load trace 0 sh -c 'exit 7' >stdout
	assert_equal "$(cat stdout)" 'status 7, traced 0'
	assert_line_count 2 '^process,.*,exited,'
}

set_id_and_unreadable_programs_work_as_without_perfstat()
{
	skip_unless_root
	prepare_ordinary_user
	cp "$(command -v perfstat-load)" set-id
	cp set-id unreadable
	chmod 4755 set-id
	chmod 711 unreadable
	script='./set-id euid 0; ./unreadable euid 0; :'
	$as_user sh -c "$script" >expected
	run_tree_as_user 8192 -e faults sh -c "$script" >actual
	cmp expected actual
	assert_match '^65534$' actual
}

# start_growing_tree: starts a shell whose child is creating 100 children, of 500 faults each
start_growing_tree()
{
	rm -f ready_fifo
	mkfifo ready_fifo
	sh -c 'perfstat-load grow 500 100; :' >ready_fifo &
	target=$!
	exec 4<ready_fifo
	read -r _ workload_pid <&4
	trap 'kill "$workload_pid" 2>/dev/null || :' EXIT
	trigger_command="kill -USR1 $workload_pid; read -r _ <&4"
}

descendants_are_counted_once_while_they_fork()
{
	skip_unless_exact_task_counts
	start_growing_tree
	run_tree -p "$target" sh -c "$trigger_command"
	kill "$workload_pid"
	assert_line_count 102 '^process,'
	assert_line_count 100 '^process,[0-9]+,2,.*,exited,.*,5[0-4][0-9],5[0-4][0-9]$'
	assert_match '^command,2,.*,complete,perfstat-load,grow,500,100$'
	assert_rows_sum_to_total

	start_growing_tree
	run_perfstat -x, -I 50 --summary -e faults --descendants -p "$target,$workload_pid" \
		sh -c "$trigger_command"
	assert_in_range 50000 "$(sum_counts faults ^summary)" 50480
	assert_equal "$(sum_counts faults '^[0-9]')" "$(sum_counts faults ^summary)"
}

plain_pid_excludes_existing_children()
{
	start_growing_tree
	run_perfstat -x, -o counts -e faults -p "$target" sh -c "$trigger_command"
	assert_match "children of pid $target are not counted; add --descendants"
	assert_match '^[0-9]{1,2},,faults' counts
	run_perfstat -x, -e faults -p "$target" true
	assert_line_count 1
	run_perfstat -e faults -p "$workload_pid" true
	assert_no_match descendants
}

tree_needs_no_per_task_event()
{
	for format in -j '-x,' -B; do
		run_perfstat --tree $format --timeline t.svg --timeline t.json -e rss,duration_time \
			sh -c '(:); :'
	done
	assert_line_count 2 '^ total of 2$'
}

option_conflicts()
{
	assert_usage_error 'needs -p' --descendants true
	assert_usage_error 'not both' --descendants -i -p $$ true
	assert_usage_error 'one cgroup' --tree -G a,b -e faults,cs true
	assert_usage_error 'one cgroup' --tree --for-each-cgroup a true
	assert_usage_error 'without -a' --tree -a true
}

prepare_cgroup()
{
	skip_unless_guest
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	cgroup=tree-$$-$tests_run
	mkdir "/sys/fs/cgroup/$cgroup"
	start_workload spawn 0 "$@"
	trap 'kill "$workload_pid"; wait; rmdir "/sys/fs/cgroup/$cgroup"' EXIT
	echo "$workload_pid" >"/sys/fs/cgroup/$cgroup/cgroup.procs"
}

cgroup_has_a_tree()
{
	skip_unless_exact_task_counts
	prepare_cgroup perfstat-load faults 3000
	run_tree -G "$cgroup" --timeline t.json sh -c "perfstat-load faults 9000; $trigger_command"
	assert_line_count 2 '^process,.*,perfstat-load,'
	assert_in_range 3000 "$(get_process_field $OWN perfstat-load | tail -n 1)" 3300
	assert_in_range 3000 "$(sum_counts faults '^[0-9]')" 3400
	assert_rows_sum_to_total
}

rows_do_not_exceed_the_total_of_a_cgroup()
{
	prepare_cgroup sh -c 'echo 0 >/sys/fs/cgroup/cgroup.procs; perfstat-load faults 3000'
	run_tree -G "$cgroup" sh -c "$trigger_command"
	assert_in_range 1 "$(sum_counts faults '^[0-9]')" 1000
	assert_rows_sum_to_total
}

for test in each_process_has_its_own_counts table_is_collapsed_and_summed_by_program \
	json_has_an_object_for_each_process new_threads_have_rows \
	thread_intervals_sum_to_the_total exec_from_a_thread reused_pids orphan_alive_at_the_end \
	timeout_during_a_fork_storm set_id_program_is_detached_from_an_ordinary_user \
	special_characters_in_names_are_escaped attached_with_intervals attached_to_two_processes \
	fork_storm_loses_no_record_within_rlimit_memlock \
	lost_records_are_reported_and_the_total_is_exact timeline_files \
	stalled_reader_loses_no_record command_line_and_directory_are_recorded \
	script_has_its_full_name long_arguments_are_marked_as_truncated \
	unknown_arguments_and_status_are_null work_before_an_exec_belongs_to_its_program \
	peak_rss_is_a_maximum bytes_are_counted_for_each_process times_are_counted_for_each_process \
	usage_includes_orphans critical_path_and_serial_stretch \
	idle_process_that_took_the_time_keeps_a_row tracer_works_as_without_perfstat \
	set_id_and_unreadable_programs_work_as_without_perfstat \
	descendants_are_counted_once_while_they_fork plain_pid_excludes_existing_children \
	unknown_peak_of_a_thread_is_not_zero \
	tree_needs_no_per_task_event long_process_has_most_of_its_counts cgroup_has_a_tree \
	rows_do_not_exceed_the_total_of_a_cgroup; do
	run_test_per_backend $test
done
run_test set_id_program_is_counted_for_root perf_counter
run_test option_conflicts
finish_tests
