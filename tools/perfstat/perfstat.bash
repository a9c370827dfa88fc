# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for perfstat. Options and events come from the tool itself.

# Offers the lines of stdin that continue the last item of the list $1.
_perfstat_offer()
{
	local item=${1##*[,\{]} name
	local before=${1%"$item"} settled=${1%"${1##*[:=]}"}

	while IFS= read -r name; do
		[[ $name == "$item"* ]] || continue
		name=$before$name
		# Readline replaces only what follows a colon or an equals sign.
		COMPREPLY+=("${name#"$settled"}")
	done
}

_perfstat_options()
{
	"$1" --help | sed -n '/^Usage/,$p' | grep -oE -- '--[a-z][a-z-]*[a-z]' | grep -vx -- --per
	printf -- '--per-%s\n' cache cluster die socket node
	printf -- '--metric-no-%s\n' group merge threshold
	printf '%s\n' --transaction --inherit --scale
}

_perfstat()
{
	local takes_value='^(-[a-zA-Z]*[eptCGIDrxo]|--(event|backend|pid|tid|cpu|cgroup|for-each-cgroup'
	takes_value+='|interval-(print|count)|delay|timeout|control|repeat|warmup|vs|pre|post|timeline'
	takes_value+='|field-separator|output|log-fd|filter|cputype|td-level))$'
	local line=${COMP_LINE:0:COMP_POINT} words word option='' command='' i

	COMPREPLY=()
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=('')
	word=${words[-1]}
	for ((i = 1; i < ${#words[@]} - 1; i++)); do
		if [[ $option ]]; then
			option=
		elif [[ ${words[i]} =~ $takes_value ]]; then
			option=${words[i]}
		elif [[ ${words[i]} != -* ]]; then
			# The command's arguments are completed as file names.
			return
		elif [[ ${words[i]} == -- ]]; then
			command=next
		fi
	done

	case $command$option in
	-e | -[!-]*e | --event)
		compopt +o default 2>/dev/null
		_perfstat_offer "${word#[\'\"]}" < <("$1" --list 2>/dev/null | cut -d' ' -f1)
		;;
	--backend) _perfstat_offer "$word" < <(printf '%s\n' perf_counter perf_event) ;;
	-p | --pid) _perfstat_offer "$word" < <(cd /proc && compgen -G '[0-9]*') ;;
	'' | next | --vs | --pre | --post)
		if [[ $word == -* ]]; then
			_perfstat_offer "$word" < <(_perfstat_options "$1")
		elif [[ $word != */* ]]; then
			_perfstat_offer "$word" < <(compgen -c -- "$word")
		fi
		;;
	esac
}

complete -o default -F _perfstat perfstat
