// SPDX-License-Identifier: GPL-2.0
// Uses the SVG files of timeline.sh as a user would, and writes a line for each test to #results.
"use strict";

const SPECIAL_ARGUMENTS = String.raw`</script><script>window.injected=1</script> ]]> ` +
	String.raw`<image onerror="window.injected=1" href="x"/> '&amp;" \xff\x1b[2J\x09\x0a. é漢😀` +
	"`";

function assertEqual(actual, expected) {
	if (actual !== expected)
		throw new Error(`actual ${JSON.stringify(actual)}, expected ${JSON.stringify(expected)}`);
}

function assertNear(actual, expected, tolerance) {
	if (!(Math.abs(actual - expected) <= tolerance))
		throw new Error(`actual ${actual}, expected ${expected} +- ${tolerance}`);
}

function assertMatch(text, pattern) {
	if (!pattern.test(text))
		throw new Error(`${JSON.stringify(text)} does not match ${pattern}`);
}

class Chart {
	constructor(name) {
		this.window = document.getElementById(name).contentWindow;
		this.document = this.window.document;
	}

	select(selector) {
		return this.document.querySelector(selector);
	}

	selectAll(selector) {
		return [...this.document.querySelectorAll(selector)];
	}

	getTexts(selector) {
		return this.selectAll(selector).map(element => element.textContent);
	}

	getVisibleBars() {
		return this.selectAll("#bars rect").filter(bar => bar.getBoundingClientRect().width);
	}

	// Sends the event to the topmost element at the point, as a real pointer would.
	sendMouseEvent(type, clientX, clientY) {
		this.document.elementFromPoint(clientX, clientY).dispatchEvent(
			new this.window.MouseEvent(type, { clientX, clientY, bubbles: true }));
	}

	sendToCentre(element, ...types) {
		const { x, y, width, height } = element.getBoundingClientRect();

		for (const type of types)
			this.sendMouseEvent(type, x + width / 2, y + height / 2);
	}

	click(element) {
		this.sendToCentre(element, "mousedown", "mouseup", "click");
	}

	getTooltip(bar) {
		this.sendToCentre(bar, "mousemove");
		assertEqual(this.select("#tooltip").checkVisibility(), true);
		return this.select("#tooltip").textContent;
	}

	pressKey(key) {
		this.document.activeElement?.blur();
		this.document.documentElement.dispatchEvent(
			new this.window.KeyboardEvent("keydown", { key, bubbles: true }));
	}

	// Returns the bars that are highlighted.
	search(query) {
		this.select("#search").value = query;
		this.select("#search").dispatchEvent(new this.window.Event("input"));
		return this.selectAll("#bars .match");
	}

	// Returns the time in seconds that the axis shows at @x.
	readAxis(x) {
		const [first, second] = this.selectAll("#axis text").map(tick => ({
			x: +tick.getAttribute("x"),
			time: parseFloat(tick.textContent) / (tick.textContent.endsWith("ms") ? 1000 : 1),
		}));

		return first.time + (x - first.x) * (second.time - first.time) / (second.x - first.x);
	}
}

const findStaticBar = (chart, pattern) =>
	chart.selectAll("#bars rect").findIndex(bar => pattern.test(bar.textContent));

// Returns a bar of the interactive small chart by its <title>, which the script has removed.
const findBar = (chart, pattern) =>
	chart.selectAll("#bars rect")[findStaticBar(new Chart("small-static"), pattern)];

function assertSameDrawing(actual, expected) {
	const expectedBars = expected.getVisibleBars(), actualBars = actual.getVisibleBars();

	assertEqual(actualBars.length, expectedBars.length);
	actualBars.forEach((bar, index) => {
		// A bar near the limit of 3 pixels may have a gap in only one of the drawings.
		for (const key of ["x", "y", "width", "height"])
			assertNear(bar[key].baseVal.value, expectedBars[index][key].baseVal.value, 0.9);
	});
	assertEqual(actual.getTexts("#axis text").join(), expected.getTexts("#axis text").join());
	// The script has microseconds, so the last digit of a duration may differ.
	const getLabels = chart => chart.getTexts("#labels text").join().replace(/ {2}[\d.]+/g, "");

	assertEqual(getLabels(actual), getLabels(expected));
}

const tests = {
	renders_without_scripts() {
		const chart = new Chart("small-static");
		const bars = chart.getVisibleBars();
		const parent = bars[findStaticBar(chart, /--marker=alpha/)];
		const child = parent.nextElementSibling;

		assertEqual(chart.select("parsererror"), null);
		assertEqual(chart.select("#search"), null);
		assertEqual(bars.length, 7);
		assertEqual(chart.getTexts("#labels text").length, 7);
		assertMatch(chart.getTexts("#labels text").join("\n"), /^sleep 1\.5 {2}[\d.]+ s$/m);
		assertMatch(child.textContent, /^sleep 0\.6\nsleep 0\.6\ncwd: \/.*\npid \d+/);
		assertEqual(child.getBBox().y > parent.getBBox().y, true);
		assertEqual(child.getBBox().x >= parent.getBBox().x, true);
		assertEqual(chart.select("#critical").getBBox().width > 1000, true);
		assertEqual(chart.selectAll("#plots path:last-child")
			.filter(area => area.getBBox().height > 0).length, 3);
	},

	renders_as_an_image() {
		const image = document.getElementById("image"), chart = new Chart("small-static");
		const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
		const getPixel = (x, y) => context.getImageData(x, y, 1, 1).data.join();
		const bar = chart.select("#bars rect").getBBox();
		const label = chart.select("#labels text").getBBox();

		context.drawImage(image, 0, 0);
		assertEqual(getPixel(2, 2), "255,255,255,255");
		assertEqual(getPixel(bar.x + bar.width - 9, bar.y + 4) === getPixel(2, 2), false);
		assertEqual(context.getImageData(label.x, label.y, label.width, label.height - 4).data
			.some(channel => channel < 100), true);
	},

	has_light_and_dark_colours() {
		const getBrightness = (chart, selector) =>
			+chart.window.getComputedStyle(chart.select(selector)).fill.match(/\d+/)[0];

		for (const [name, background] of [["small-static", 255], ["small-dark", 0]]) {
			assertNear(getBrightness(new Chart(name), ".background"), background, 40);
			assertNear(getBrightness(new Chart(name), "#labels text"), 255 - background, 40);
		}
	},

	click_zooms_to_a_subtree(chart) {
		const bar = findBar(chart, /--marker=alpha/), before = bar.getBBox();
		const start = chart.readAxis(before.x), end = chart.readAxis(before.x + before.width);
		const plot = chart.select("#plots svg").viewBox.baseVal, plotWidth = plot.width;
		const tolerance = 0.003 * chart.readAxis(1176);

		chart.click(bar);
		const after = bar.getBBox();

		assertEqual(chart.getVisibleBars().length, 3);
		assertNear(after.width, 1152, 1);
		assertNear(chart.readAxis(after.x), start, tolerance);
		assertNear(chart.readAxis(after.x + after.width), end, tolerance);
		assertNear(plot.x / plotWidth, (before.x - 24) / 1152, 0.002);
		assertNear(plot.width / plotWidth, before.width / 1152, 0.002);
		assertEqual(chart.getTexts("#labels text").length, 3);
		assertMatch(chart.getTexts("#labels text")[2], /^sleep 0\.6 /);
	},

	drag_zooms_to_a_time_range(chart) {
		const y = chart.select("#bars rect").getBBox().y + 5;
		const start = chart.readAxis(300), end = chart.readAxis(500);

		chart.sendMouseEvent("mousedown", 500, y);
		for (const type of ["mousemove", "mouseup", "click"])
			chart.sendMouseEvent(type, 300, y);
		assertNear(chart.readAxis(24), start, (end - start) / 100);
		assertNear(chart.readAxis(1176), end, (end - start) / 100);
	},

	reset_restores_the_static_drawing() {
		for (const name of ["small", "large"]) {
			const chart = new Chart(name), barCount = chart.getVisibleBars().length;

			chart.click(chart.select("#slowest tspan"));
			assertEqual(chart.getVisibleBars().length < barCount, true);
			chart.click(chart.select("#reset"));
			assertSameDrawing(chart, new Chart(`${name}-static`));
		}
	},

	zoom_labels_bars_that_were_too_narrow() {
		const chart = new Chart("large"), [job] = chart.search("job-17$");
		const countLabels = () =>
			chart.getTexts("#labels text").filter(text => text.includes("job-17")).length;

		assertEqual(chart.getVisibleBars().length > 200, true);
		chart.click(job);
		assertEqual(chart.getVisibleBars().length, 8);
		assertEqual(chart.getTexts("#labels text").length, 8);
		assertEqual(countLabels(), 1);
		chart.pressKey("Escape");
		assertEqual(chart.getVisibleBars().length > 200, true);
	},

	search_covers_whole_command_lines(chart) {
		const bar = findBar(chart, /--marker=alpha/);

		assertEqual(findStaticBar(new Chart("small-static"), /needle/), -1);
		for (const query of ["needle", " NEEDLE ", "nee+dle", "c++needle"]) {
			assertEqual(chart.search(query).length, 1);
			assertEqual(chart.search(query)[0], bar);
		}
		const [, share] = chart.select("#matched").textContent
			.match(/^1 matched, [\d.]+% of CPU time, ([\d.]+)% of wall time$/);

		assertNear(+share, 100 * bar.getBBox().width / 1152, 0.3);
		assertEqual(chart.search("^sleep").length, 3);
		assertEqual(chart.search(".").length, 7);
		assertMatch(chart.select("#matched").textContent, /, (100|9\d)\.\d% of CPU time/);
		assertEqual(chart.search("absent(").length, 0);
		assertEqual(chart.select("#matched").textContent, "0 matched");
		assertEqual(chart.search("").length, 0);
	},

	hover_describes_a_process(chart) {
		const tooltip = chart.getTooltip(findBar(chart, /^sleep 1\.5/));
		const staticTooltip = new Chart("small-static").getTexts("#bars title").at(-1);

		assertEqual(tooltip.split("\n")[3], staticTooltip.split("\n")[3]);
		assertMatch(tooltip, new RegExp(
			"^sleep 1.5\nsleep 1.5\ncwd: /.*\npid \\d+, parent \\d+.*, on the critical path\n" +
			"from [\\d.]+ m?s for [\\d.]+ s, CPU time [\\d.]+ ms \\([\\d.]+%\\)\n" +
			"faults(:u)?: [1-9][\\d,]*$"));
		chart.sendMouseEvent("mousemove", 2, 2);
		assertEqual(chart.select("#tooltip").checkVisibility(), false);
	},

	special_characters_stay_text(chart) {
		const [bar] = chart.search("</script>"), staticChart = new Chart("small-static");

		// The arguments are given twice, so that a back-reference contains each character.
		assertEqual(chart.getTooltip(bar).split("\n")[1],
			    `sh job.sh 0.5 ${SPECIAL_ARGUMENTS} ${SPECIAL_ARGUMENTS}`);
		assertEqual(staticChart.getTexts("title").some(text => text.includes("]]> <image")), true);
		chart.click(bar);
		assertEqual(chart.selectAll("script").length, 1);
		assertEqual(chart.selectAll("image, parsererror").length, 0);
		assertEqual(chart.window.injected, undefined);
	},
};

addEventListener("load", () => {
	for (const [name, runTest] of Object.entries(tests)) {
		const chart = new Chart("small");
		let result = "passed";

		try {
			chart.pressKey("Escape");
			runTest(chart);
		} catch (error) {
			result = error.stack.replaceAll("\n", " ");
		}
		document.getElementById("results").append(`\n${name}: ${result}\n`);
	}
});
