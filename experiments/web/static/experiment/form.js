// A form of questions, for the quiz and the questionnaire. The browser validates it.

import { createActions, createDiagram } from "./display.js";
import { createHtml } from "./shared/page.js";

function createInputs(question, name) {
  const attributes = question.required ? { name, required: "" } : { name };
  if (question.options.length) {
    return question.options.map((option, index) =>
      createHtml("label", {}, createHtml("input", { ...attributes, type: "radio", value: index }), option),
    );
  }
  attributes["aria-label"] = question.text;
  if (question.kind === "text") {
    return [createHtml("textarea", { ...attributes, rows: 3, maxlength: question.max_length })];
  }
  return [createHtml("input", { ...attributes, type: "number", step: "any", min: question.min, max: question.max })];
}

function createFieldset(question, index) {
  const legend = createHtml("legend", {}, question.required ? question.text : `${question.text} (optional)`);
  const diagrams = question.board ? [createDiagram(question.board)] : [];
  return createHtml("fieldset", {}, legend, ...diagrams, ...createInputs(question, `question-${index}`));
}

function readAnswers(form, questions) {
  const formData = new FormData(form);
  return questions.map((question, index) => {
    const value = formData.get(`question-${index}`);
    if (!value) return null;
    return question.kind === "text" ? value : Number(value);
  });
}

/**
 * Create a form that submits a list with one answer per question: an option's index, a number, a text or null.
 * @param {object[]} questions
 * @param {import("./step.js").Step} step
 * @returns {HTMLFormElement}
 */
export function createForm(questions, step) {
  function submitForm(event) {
    event.preventDefault();
    step.submit(readAnswers(event.target, questions), event);
  }
  const submitButton = createHtml("button", { type: "submit", class: "primary" }, "Continue");
  return createHtml("form", { onsubmit: submitForm }, ...questions.map(createFieldset), createActions(submitButton));
}
