// SPDX-License-Identifier: GPL-2.0
// Zoom, search and tooltips. svg_data.c describes the data, whose times are in microseconds.
// The view is drawn by the rules of svg_lanes.c. Process text is only ever set as textContent.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const MAX_TOOLTIP_COMMAND_LENGTH = 3000;
const MARKER = "`".charCodeAt(0);
const MIN_DRAG_WIDTH = 4;

const root = document.documentElement;
const getElement = id => document.getElementById(id);
const config = JSON.parse(getElement("config").textContent);
const initialHeight = root.height.baseVal.value;

function setAttributes(element, attributes) {
	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	return element;
}

function appendElement(parent, namespace, name, attributes, text = "") {
	const element = setAttributes(document.createElementNS(namespace, name), attributes);

	element.textContent = text;
	return parent.appendChild(element);
}

// The inverse of write_compressed_text().
function decompressText(text) {
	const input = new TextEncoder().encode(text), output = new Uint8Array(config.dataSize);
	let offset = 0, size = 0;
	const readDigits = count => count ? readDigits(count - 1) * 64 + input[offset++] - 63 : 0;

	while (offset < input.length) {
		const byte = input[offset++];

		if (byte !== MARKER) {
			output[size++] = byte;
			continue;
		}
		const distance = readDigits(3), end = size + readDigits(2);

		for (; size < end; size++)
			output[size] = distance ? output[size - distance] : MARKER;
	}
	return new TextDecoder().decode(output);
}

// Returns the bars in preorder. Each is also the value of its element's "bar" property.
function readBars(lines) {
	const elements = [...getElement("bars").children], ancestors = [];

	return elements.map((element, index) => {
		const [depth, lane, delay, duration, cpuTime, pidDelta, critical, status,
		       ...counts] = lines[index].split("|");
		const offset = elements.length + 3 * index;
		const [command, cwd, earlierCommands] = lines.slice(offset, offset + 3);
		const parent = ancestors[depth - 1], start = +delay + (parent?.start ?? 0);
		const label = element.textContent.split("\n")[0];

		// The script's tooltip replaces the <title>.
		element.replaceChildren();
		return element.bar = ancestors[depth] = {
			element, index, parent, label, command, cwd, earlierCommands,
			depth: +depth, lane: +lane, start, end: start + +duration,
			status, counts, pid: +pidDelta + (parent?.pid ?? 0),
			cpuTime: cpuTime ? +cpuTime : null, isCritical: critical !== "",
		};
	});
}

const dataLines = decompressText(getElement("data").textContent).split("\n");
const eventNames = dataLines.slice(0, config.eventCount);
const bars = readBars(dataLines.slice(config.eventCount));
const fullView = { start: 0, end: config.duration, bars };
let view = fullView, contentHeight = initialHeight;

function formatDuration(time) {
	if (time >= 1e6)
		return `${(time / 1e6).toFixed(2)} s`;
	return `${(time / 1e3).toFixed(time < 1e4 ? 2 : 1)} ms`;
}

const formatPercent = (part, total) => `${(100 * part / (total || 1)).toFixed(1)}%`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const getFraction = time => clamp((time - view.start) / (view.end - view.start), 0, 1);
const getX = time => config.left + config.width * getFraction(time);
const getWidth = bar => getX(bar.end) - getX(bar.start);

// Drawing

function drawAxis(bottom) {
	const minStep = Math.max((view.end - view.start) * config.tickSpacing / config.width, 1);
	const power = 10 ** Math.floor(Math.log10(minStep));
	const step = [1, 2, 5, 10].map(factor => factor * power).find(value => value >= minStep);
	const [unitSize, unit] = view.end >= 1e6 ? [1e6, "s"] : [1e3, "ms"];
	const axis = getElement("axis");
	let grid = "";

	axis.replaceChildren();
	for (let time = Math.ceil(view.start / step) * step; time <= view.end; time += step) {
		appendElement(axis, SVG, "text", { x: getX(time), y: config.axisY },
			      `${time / unitSize} ${unit}`);
		grid += `M${getX(time)} ${config.axisY + 4}V${bottom}`;
	}
	getElement("grid").setAttribute("d", grid);
}

function drawPlots() {
	for (const plot of getElement("plots").querySelectorAll("svg")) {
		const scale = config.plotColumns / config.duration;

		plot.viewBox.baseVal.x = view.start * scale;
		plot.viewBox.baseVal.width = (view.end - view.start) * scale;
	}
}

// Sets the y and height of @lanes, and returns the y coordinate below the last one.
function computeLaneHeights(lanes, isUniform) {
	const labelledHeight = isUniform ? config.fullLaneHeight : config.labelledLaneHeight;
	let minBarWidth = isUniform ? 0 : config.minLabelWidth, y = config.top;
	const countWideLanes = () => lanes.filter(lane => lane.maxWidth >= minBarWidth).length;

	while (!isUniform && countWideLanes() > config.maxLabelledLanes)
		minBarWidth *= 1.1;
	const thinHeight = Math.min((config.maxLanesHeight - countWideLanes() * labelledHeight) /
				    (lanes.length - countWideLanes()), config.maxThinLaneHeight);

	for (const lane of lanes) {
		lane.y = y;
		lane.height = lane.maxWidth >= minBarWidth ? labelledHeight : thinHeight;
		y += lane.height;
	}
	return y;
}

// Gives each bar of the view a box, omitting empty lanes. Returns the y coordinate below them.
function computeBoxes(isPacked) {
	const getLaneIndex = bar => isPacked ? bar.lane : bar.index;
	const lanes = [];

	for (const bar of view.bars) {
		const lane = lanes[getLaneIndex(bar)] ??= { maxWidth: 0 };

		lane.maxWidth = Math.max(lane.maxWidth, getWidth(bar));
	}
	const usedLanes = lanes.filter(Boolean);
	const bottom = computeLaneHeights(usedLanes,
					  !isPacked || usedLanes.length <= config.maxUniformLanes);

	for (const bar of view.bars) {
		const { y, height } = lanes[getLaneIndex(bar)], width = getWidth(bar);

		bar.box = {
			x: getX(bar.start), y,
			width: width > 3 ? width - 0.7 : Math.max(width, isPacked ? 0.5 : 2),
			height: height > 3 ? height - 1 : Math.max(height, 0.1),
		};
	}
	return bottom;
}

function findLabelPart(label, capacity) {
	let part = label;

	for (const separator of " /") {
		const last = part.split(separator).at(-1);

		if ([...part].length > capacity && /^[a-z]/i.test(last))
			part = last;
	}
	return part;
}

function drawLabel(bar, isPacked) {
	const { x, y, width, height } = bar.box;
	const getCapacity = space => Math.floor((space - 6) / config.characterWidth);
	let characters = [...`${bar.label}  ${formatDuration(bar.end - bar.start)}`];
	let anchor = { x: x + 3 }, capacity = getCapacity(width);

	if (height < config.labelledLaneHeight - 1)
		return;
	if (!isPacked && capacity < characters.length) {
		const right = getCapacity(config.left + config.width - x - width);
		const left = getCapacity(x - config.left);

		if (right >= characters.length || right > Math.max(left, capacity))
			[anchor, capacity] = [{ x: x + width + 4 }, right];
		else if (left > capacity)
			[anchor, capacity] = [{ x: x - 4, class: "end" }, left];
	}
	if (capacity < Math.min([...bar.label].length, config.minLabelLength))
		return;
	if (capacity < characters.length)
		characters = [...findLabelPart(bar.label, capacity)];
	if (capacity < characters.length)
		characters.splice(capacity - 1, Infinity, "\u2026");
	appendElement(getElement("labels"), SVG, "text", { ...anchor, y: y + height / 2 + 3 },
		      characters.join(""));
}

function getCriticalPath({ isCritical, box }) {
	const { x, y, width, height } = box;

	return isCritical ? `M${x} ${y + height}h${width}v${-Math.min(height / 4, 2)}H${x}z` : "";
}

function getConnectorPath({ parent, box }, isPacked) {
	if (!parent?.box || (isPacked && box.width < config.minLabelWidth))
		return "";
	return `M${box.x + 0.5} ${box.y + box.height}V${parent.box.y + parent.box.height}`;
}

function setImageHeight(height) {
	root.setAttribute("height", height);
	root.viewBox.baseVal.height = height;
}

function showView(newView) {
	const isPacked = newView.bars.length > config.maxUnpackedBars;

	view = newView;
	for (const bar of bars)
		bar.box = null;
	const bottom = computeBoxes(isPacked);

	getElement("labels").replaceChildren();
	for (const bar of bars) {
		setAttributes(bar.element, { ...bar.box, display: bar.box ? "inline" : "none" });
		if (bar.box)
			drawLabel(bar, isPacked);
	}
	getElement("critical").setAttribute("d", view.bars.map(getCriticalPath).join(""));
	getElement("connectors").setAttribute("d",
		view.bars.map(bar => getConnectorPath(bar, isPacked)).join(""));
	drawAxis(bottom);
	drawPlots();
	contentHeight = Math.max(initialHeight, Math.ceil(bottom) + config.left);
	hideTooltip();
	getElement("reset").disabled = view === fullView;
}

// Zoom

function zoomToRange(start, end, candidates) {
	const visibleBars = candidates.filter(bar => bar.start <= end && bar.end >= start);

	showView({ start, end: Math.max(end, start + 1), bars: visibleBars });
	scrollTo(scrollX, Math.min(scrollY, config.plotsTop));
}

// Shows the subtree of @focus below its ancestors.
function zoomToBar(focus) {
	const subtree = [focus], ancestors = [];

	for (let index = focus.index + 1; bars[index]?.depth > focus.depth; index++)
		subtree.push(bars[index]);
	for (let bar = focus.parent; bar; bar = bar.parent)
		ancestors.push(bar);
	zoomToRange(focus.start, Math.max(...subtree.map(bar => bar.end)),
		    ancestors.reverse().concat(subtree));
}

// Search

// Text matches if it contains @query, either literally or as a regular expression.
function createMatcher(query) {
	const literal = query.toLowerCase();
	let pattern = null;

	try {
		pattern = new RegExp(query, "i");
	} catch {
		// A query such as "c++" is only a literal.
	}
	return text => text.toLowerCase().includes(literal) || pattern?.test(text);
}

function getCoveredTime(matches) {
	let total = 0, end = 0;

	for (const bar of matches.toSorted((a, b) => a.start - b.start)) {
		total += Math.max(bar.end - Math.max(bar.start, end), 0);
		end = Math.max(end, bar.end);
	}
	return total;
}

function formatMatches(matches) {
	const cpuTime = matches.reduce((sum, bar) => sum + bar.cpuTime, 0);
	const wallTime = getCoveredTime(matches);
	const unknownCount = matches.filter(bar => bar.cpuTime === null).length;
	const parts = [`${matches.length.toLocaleString("en")} matched`];

	if (unknownCount < matches.length)
		parts.push(`${unknownCount ? "at least " : ""}` +
			   `${formatPercent(cpuTime, config.cpuTime)} of CPU time`);
	if (matches.length)
		parts.push(`${formatPercent(wallTime, config.duration)} of wall time`);
	return parts.join(", ");
}

function searchBars() {
	const query = getElement("search").value.trim(), isMatch = createMatcher(query);
	const matches = bars.filter(bar => bar.element.classList.toggle("match",
		query !== "" && [bar.label, bar.command, bar.earlierCommands].some(isMatch)));

	getElement("matched").textContent = query && formatMatches(matches);
}

// Tooltips

function shortenCommand(command) {
	const half = MAX_TOOLTIP_COMMAND_LENGTH / 2;

	if (command.length <= MAX_TOOLTIP_COMMAND_LENGTH)
		return command;
	return `${command.slice(0, half)} \u2026 ${command.slice(-half)}`.toWellFormed();
}

function formatCounts(own, subtree) {
	return (own || "<not counted>") + (subtree ? `, subtree ${subtree}` : "");
}

function formatTooltip(bar) {
	const duration = bar.end - bar.start;

	return [
		bar.label,
		bar.command ? shortenCommand(bar.command) : "command line unknown",
		`cwd: ${bar.cwd || "unknown"}`,
		bar.earlierCommands && `before exec: ${bar.earlierCommands}`,
		[`pid ${bar.pid}`, bar.parent && `parent ${bar.parent.pid}`, bar.status,
		 bar.isCritical && "on the critical path"].filter(Boolean).join(", "),
		`from ${formatDuration(bar.start)} for ${formatDuration(duration)}, CPU time ` +
		(bar.cpuTime === null ? "unknown" :
		 `${formatDuration(bar.cpuTime)} (${formatPercent(bar.cpuTime, duration)})`),
		...bar.counts.map((count, index) =>
			`${eventNames[index]}: ${formatCounts(...count.split("/"))}`),
	].filter(Boolean).join("\n");
}

function hideTooltip() {
	getElement("tooltip").hidden = true;
	setImageHeight(contentHeight);
}

// The tooltip is below the pointer if the window has space for it there, and else above.
function showTooltip(bar, event) {
	const tooltip = getElement("tooltip"), { x, y } = getPointerPosition(event);

	tooltip.textContent = formatTooltip(bar);
	tooltip.hidden = false;
	tooltip.style.left = 0;
	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const isAbove = event.clientY + height + 18 > innerHeight && event.clientY > height + 12;
	const top = isAbove ? y - height - 12 : y + 18;

	tooltip.style.left = `${Math.min(x + 12, config.left + config.width - width)}px`;
	tooltip.style.top = `${top}px`;
	setImageHeight(Math.max(contentHeight, top + height));
}

// Input

function getPointerPosition({ clientX, clientY }) {
	return new DOMPoint(clientX, clientY).matrixTransform(root.getScreenCTM().inverse());
}

function getTime(x) {
	return view.start + (view.end - view.start) * clamp((x - config.left) / config.width, 0, 1);
}

let dragStartX = null;

// Returns the x coordinates of the dragged range, or null if the pointer has hardly moved.
function getDraggedRange(event) {
	const { x } = getPointerPosition(event);

	if (dragStartX === null || Math.abs(x - dragStartX) < MIN_DRAG_WIDTH)
		return null;
	return [Math.min(x, dragStartX), Math.max(x, dragStartX)];
}

function getTargetBar({ target }) {
	return target.bar ?? bars[target.dataset?.bar];
}

function handleMouseDown(event) {
	if (event.button === 0 && !getElement("controls").contains(event.target))
		dragStartX = getPointerPosition(event).x;
}

function handleMouseMove(event) {
	const [left, right] = getDraggedRange(event) ?? [0, 0], bar = getTargetBar(event);

	setAttributes(getElement("selection"), { x: left, width: right - left });
	if (bar && left === right)
		showTooltip(bar, event);
	else
		hideTooltip();
}

let hasDragged = false;

function handleMouseUp(event) {
	const range = getDraggedRange(event);

	dragStartX = null;
	hasDragged = range !== null;
	getElement("selection").setAttribute("width", 0);
	if (range)
		zoomToRange(...range.map(getTime), view.bars);
}

// A drag that ends on the bar where it began is followed by a click event.
function handleClick(event) {
	const bar = getTargetBar(event);

	if (bar && !hasDragged)
		zoomToBar(bar);
	hasDragged = false;
}

function handleKeyDown(event) {
	const search = getElement("search");

	if (event.key === "Escape" && event.target === search) {
		search.value = "";
		search.blur();
		searchBars();
	} else if (event.key === "Escape") {
		showView(fullView);
	} else if ((event.key === "/" && event.target !== search) ||
		   (event.key === "f" && (event.ctrlKey || event.metaKey))) {
		event.preventDefault();
		search.focus();
	}
}

function createControls() {
	const area = appendElement(root, SVG, "foreignObject",
		{ x: config.left, y: 8, width: config.width, height: 30 });
	const controls = appendElement(area, HTML, "div", { id: "controls" });

	appendElement(controls, HTML, "span", { id: "matched" });
	appendElement(controls, HTML, "input",
		      { id: "search", type: "search", placeholder: "Search command lines" })
		.addEventListener("input", searchBars);
	appendElement(controls, HTML, "button", { id: "reset", disabled: "" }, "Reset zoom")
		.addEventListener("click", () => showView(fullView));
	appendElement(root, SVG, "rect", { id: "selection", y: config.plotsTop, height: "100%" });
	const overlay = appendElement(root, SVG, "foreignObject",
		{ width: "100%", height: "100%", "pointer-events": "none" });

	appendElement(overlay, HTML, "div", { id: "tooltip", hidden: "" });
}

createControls();
root.classList.add("interactive");
addEventListener("mousedown", handleMouseDown);
addEventListener("mousemove", handleMouseMove);
addEventListener("mouseup", handleMouseUp);
addEventListener("click", handleClick);
addEventListener("keydown", handleKeyDown);
root.addEventListener("mouseleave", hideTooltip);
