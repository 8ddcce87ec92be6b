// The page is whole without this. It adds reading off the curves, and zoom and search in flames.
"use strict";

function formatBytes(bytes) {
	const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
	let unit = 0;

	for (; bytes >= 1024 && unit + 1 < units.length; unit++)
		bytes /= 1024;
	return `${bytes.toFixed(unit && bytes < 99.95 ? 1 : 0)} ${units[unit]}`;
}

function formatTime(seconds) {
	const two = number => String(Math.floor(number)).padStart(2, "0");

	return seconds < 100 ? `${seconds.toFixed(2)} s`
		: `${two(seconds / 3600)}:${two(seconds / 60 % 60)}:${two(seconds % 60)}`;
}

function add(parent, tag, properties) {
	return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function equipChart(chart) {
	const plot = chart.querySelector(".plot"), when = chart.querySelector(".when");
	const cursor = add(plot, "span", { className: "cursor", hidden: true });
	const series = [...chart.querySelectorAll("[data-highs]")].map(each => ({
		label: each.querySelector("b"),
		highs: each.dataset.highs.split(" ").map(Number),
	}));
	const atRest = [when, ...series.map(each => each.label)].map(node => [node, node.textContent]);

	plot.addEventListener("pointermove", event => {
		const box = plot.getBoundingClientRect();
		const share = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
		const seconds = share * chart.dataset.length;
		const column = Math.floor(seconds / chart.dataset.column);

		for (const { label, highs } of series)
			label.textContent = formatBytes(highs[Math.min(column, highs.length - 1)]);
		when.textContent = `at most, around ${formatTime(seconds)}`;
		cursor.style.left = `${share * 100}%`;
		cursor.hidden = false;
	});
	plot.addEventListener("pointerleave", () => {
		for (const [node, text] of atRest)
			node.textContent = text;
		cursor.hidden = true;
	});
}

function equipFlame(flame) {
	const hint = "Click a frame to zoom in, and the top row to zoom out.";
	const area = flame.querySelector(".bars");
	const detail = flame.insertBefore(add(flame, "p", { className: "detail dim" }), area);
	const search = add(flame.querySelector(".legend"), "input",
		{ type: "search", placeholder: "Find a function or file", ariaLabel: "Find a frame" });
	const bars = new Map([...area.children].map(button => [button, {
		button,
		left: Number(button.dataset.left),
		bytes: Number(button.dataset.bytes),
		row: Number(button.style.getPropertyValue("--row")),
	}]));
	const root = bars.get(area.firstElementChild);
	const about = button => `${button.textContent}: ${button.title}`;
	let atRest = hint;

	function zoom(chosen) {
		let rows = 0;

		for (const { button, left, bytes, row } of bars.values()) {
			const isAbove = row < chosen.row;

			button.hidden = left >= chosen.left + chosen.bytes || left + bytes <= chosen.left;
			button.classList.toggle("above", isAbove);
			button.style.left = `${isAbove ? 0 : 100 * (left - chosen.left) / chosen.bytes}%`;
			button.style.width = `${isAbove ? 100 : 100 * bytes / chosen.bytes}%`;
			rows = button.hidden ? rows : Math.max(rows, row + 1);
		}
		area.style.setProperty("--rows", rows);
		detail.textContent = atRest = chosen === root ? hint : about(chosen.button);
	}

	// A frame under another that matches is not counted again.
	function find(text) {
		const found = [];
		let bytes = 0, end = 0;

		for (const bar of bars.values()) {
			const matches = !!text && bar !== root &&
				bar.button.textContent.toLowerCase().includes(text);

			bar.button.classList.toggle("found", matches);
			if (matches)
				found.push(bar);
		}
		for (const bar of found.sort((a, b) => a.left - b.left || a.row - b.row)) {
			bytes += bar.left >= end ? bar.bytes : 0;
			end = Math.max(end, bar.left + bar.bytes);
		}
		detail.textContent = atRest = !text ? hint : !found.length ? "No frame shown matches."
			: `${formatBytes(bytes)}, ${(100 * bytes / root.bytes).toFixed(1)}%, is under ` +
			  "the frames shown that match.";
	}

	function describe({ target }) {
		detail.textContent = bars.has(target) ? about(target) : atRest;
	}

	detail.textContent = hint;
	area.addEventListener("click", ({ target }) => bars.has(target) && zoom(bars.get(target)));
	area.addEventListener("keydown", ({ key }) => key === "Escape" && zoom(root));
	for (const type of ["pointerover", "pointerleave", "focusin"])
		area.addEventListener(type, describe);
	search.addEventListener("input", () => find(search.value.toLowerCase()));
}

document.querySelectorAll(".chart").forEach(equipChart);
document.querySelectorAll(".flame").forEach(equipFlame);
