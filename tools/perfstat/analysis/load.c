// SPDX-License-Identifier: GPL-2.0
/* The number of busy CPUs over time, and the stretches in which it was at most one. */
#include "analysis/tasks.h"

/* At this number, every second sample is dropped. It is a power of two. */
constexpr size_t MAX_SAMPLES = 1 << 16;

/* A parent and its child overlap briefly even if they run one after the other. */
constexpr double MAX_SERIAL_CPUS = 1.2;
/* A stretch is reported if it is at least this part of the run. */
constexpr double MIN_STRETCH_FRACTION = 0.01;
/* With fewer busy CPUs, a stretch is explained by what was waited for, not by what ran. */
constexpr double MIN_RUNNING_CPUS = 0.25;

static void halve_samples(struct sample_log *log)
{
	log->nr /= 2;
	for (size_t i = 0; i < log->nr; i++)
		log->sample[i] = log->sample[2 * i + 1];
	log->min_interval = (log->sample[log->nr - 1].time - log->sample->time) / log->nr;
}

void sample_log_add(struct sample_log *log, const struct perfcounter_record *record)
{
	if (log->nr == MAX_SAMPLES)
		halve_samples(log);
	if (log->nr && record->time < log->sample[log->nr - 1].time + log->min_interval)
		return;
	*xarray_append(&log->sample, &log->nr) = (struct raw_sample){
		record->time, record->cpu_time.value, record->rss
	};
}

/* Appends the interval from *@previous to @current, whose time is relative to the run. */
static void append_sample(struct profile *profile, struct raw_sample *previous,
			  struct raw_sample current)
{
	if (current.time <= previous->time)
		return;
	current.cpu_time = MAX(current.cpu_time, previous->cpu_time);
	profile->sample[profile->nr_samples++] = (struct load_sample){
		current.time,
		(double)(current.cpu_time - previous->cpu_time) / (current.time - previous->time),
		current.rss,
	};
	*previous = current;
}

static void convert_samples(struct profile *profile, const struct task_table *table)
{
	struct raw_sample previous = {};
	u64 rss = 0;

	profile->sample = xcalloc(table->samples.nr + 1, sizeof(*profile->sample));
	for_each(raw, table->samples.sample, table->samples.nr) {
		u64 time = subtract_saturating(raw->time, table->start);

		rss = raw->rss;
		/* The rate over a very short last interval would be mostly error. */
		if (time + NSEC_PER_MSEC < profile->duration)
			append_sample(profile, &previous,
				      (struct raw_sample){ time, raw->cpu_time, rss });
	}
	profile->cpu_time = MAX(profile->cpu_time, previous.cpu_time);
	append_sample(profile, &previous,
		      (struct raw_sample){ profile->duration, profile->cpu_time, rss });
}

static void insert_stretch(struct profile *profile, struct serial_stretch stretch)
{
	u64 length = stretch.end - stretch.start;
	size_t rank = profile->nr_stretches;

	if (!length || length < profile->duration * MIN_STRETCH_FRACTION)
		return;
	stretch.busy_cpus /= length;
	for (; rank && profile->stretch[rank - 1].end - profile->stretch[rank - 1].start < length;
	     rank--)
		if (rank < MAX_SERIAL_STRETCHES)
			profile->stretch[rank] = profile->stretch[rank - 1];
	if (rank < MAX_SERIAL_STRETCHES)
		profile->stretch[rank] = stretch;
	profile->nr_stretches += profile->nr_stretches < MAX_SERIAL_STRETCHES;
}

static void find_stretches(struct profile *profile)
{
	/* Until it is inserted, its busy_cpus is the integral over time. */
	struct serial_stretch current = {};

	for_each(sample, profile->sample, profile->nr_samples) {
		if (sample->busy_cpus > MAX_SERIAL_CPUS) {
			insert_stretch(profile, current);
			current = (struct serial_stretch){ sample->time, sample->time };
			continue;
		}
		current.busy_cpus += sample->busy_cpus * (sample->time - current.end);
		current.end = sample->time;
	}
	insert_stretch(profile, current);
}

/* Estimates for how long @process ran in @stretch, or in an idle one was waited for. */
static double estimate_time_in_stretch(const struct process *process,
				       const struct serial_stretch *stretch)
{
	u64 overlap = subtract_saturating(MIN(process->end, stretch->end),
					  MAX(process->start, stretch->start));
	u64 time = stretch->busy_cpus < MIN_RUNNING_CPUS ? process->critical_time :
							   process->cpu_time;

	return overlap ? (double)time * overlap / (process->end - process->start) : 0;
}

static u32 find_stretch_process(const struct profile *profile, const struct serial_stretch *stretch)
{
	struct top_list top = { .max = 1 };

	for (size_t i = 0; i < profile->nr_attributed; i++)
		top_list_insert(&top, i, estimate_time_in_stretch(&profile->process[i], stretch));
	return top.nr && *top.weight ? *top.index : NO_INDEX;
}

void profile_build_load(struct profile *profile, const struct task_table *table)
{
	u64 attributed_time = 0;

	for_each(process, profile->process, profile->nr_attributed)
		attributed_time += process->cpu_time;
	profile->cpu_time = MAX(profile->cpu_time, attributed_time);
	convert_samples(profile, table);
	find_stretches(profile);
	for_each(stretch, profile->stretch, profile->nr_stretches)
		stretch->process = find_stretch_process(profile, stretch);
}
