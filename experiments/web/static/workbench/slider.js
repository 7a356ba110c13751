// A labelled slider for one model parameter.

import { createHtml } from "./shared/page.js";

const SLIDER_STEPS = 200;

function roundForDisplay(value) {
  return Number(value.toPrecision(3));
}

/**
 * Create a slider.
 * @param {{name: string, description: string, lower: number, upper: number, is_log_scale: boolean, value: number}} parameter
 * @param {(name: string, value: number) => void} onChange Called with the rounded value when the slider moves.
 * @returns {HTMLLabelElement}
 */
export function createSlider(parameter, onChange) {
  const { name, description, lower, upper, is_log_scale: isLogScale, value: initialValue } = parameter;
  const transform = isLogScale ? Math.log : Number;
  const invertTransform = isLogScale ? Math.exp : Number;
  const origin = transform(lower);
  const span = transform(upper) - origin;
  const id = `slider-${name}`; // without it, the label would belong to the output
  const input = createHtml("input", { type: "range", min: 0, max: SLIDER_STEPS, name, id });
  const output = createHtml("output");

  function showValue(value) {
    output.value = value;
    input.setAttribute("aria-valuetext", value);
  }

  input.value = (SLIDER_STEPS * (transform(Math.max(initialValue, lower)) - origin)) / span;
  input.addEventListener("input", () => {
    const value = roundForDisplay(invertTransform(origin + (span * input.value) / SLIDER_STEPS));
    showValue(value);
    onChange(name, value);
  });
  showValue(roundForDisplay(initialValue));
  return createHtml("label", { for: id }, name, output, input, createHtml("small", {}, description));
}
