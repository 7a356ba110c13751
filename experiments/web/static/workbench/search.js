// Renders one search of the cognitive model: its tree, with the root on the left, and its dropped features.

import { COLUMN_COUNT, EMPTY_SYMBOL, getColourToMove, STONE_SYMBOLS } from "./shared/board.js";
import { createHtml, createSvg, getElement } from "./shared/page.js";

const COLUMN_SPACING = 46;
const ROW_SPACING = 25;
const LABEL_WIDTH = 60;
const MARGIN = 14;
const WIN_THRESHOLD = 9000; // a value of greater magnitude is a proven result
const MAX_UNEXPANDED_RANK = 6; // lower-ranked children are displayed only if they were expanded
const CELL_SPACING = 10;
const CELL_SIZE = 9.4;

/**
 * Display a search, or hide the panel if there is none.
 * @param {?object} search The field `search` of the response of `api/inspect`.
 * @param {string} boardString The position at the root.
 */
export function renderSearch(search, boardString) {
  getElement("search").hidden = !search;
  if (!search) return;
  const { nodes, iterations, move, variation, dropped: droppedFeatures } = search;
  if (nodes.length) {
    getElement("search-summary").textContent =
      `${iterations.toLocaleString("en")} iteration${iterations === 1 ? "" : "s"}. It plays ${move}. ` +
      `The tree shows its first iterations, and in orange the principal variation: ${variation.join(" ")}.`;
    getElement("tree").replaceChildren(renderTree(nodes, getColourToMove(boardString)));
  } else {
    getElement("search-summary").textContent = `A lapse: it plays ${move} without a search.`;
    getElement("tree").replaceChildren();
  }
  getElement("dropped-summary").textContent = droppedFeatures.length
    ? "Patterns that it overlooks on this move, of those that somebody holds or is a stone short of."
    : "None that anybody holds or is a stone short of.";
  getElement("dropped").replaceChildren(...droppedFeatures.map((feature) => renderFeature(feature, boardString)));
}

/** Order the `children` of `node`: first the principal variation, then from best to worst for the player to move. */
function selectDisplayedChildren(node, children) {
  const sign = node.ply % 2 ? 1 : -1; // values are the root player's
  const sortedChildren = children.toSorted(
    (left, right) => right.is_principal - left.is_principal || sign * (left.value - right.value),
  );
  return sortedChildren.filter((child, rank) => child.iteration > 0 || rank < MAX_UNEXPANDED_RANK);
}

function formatValue(value) {
  if (value > WIN_THRESHOLD) return "wins";
  if (value < -WIN_THRESHOLD) return "loses";
  return value.toFixed(1);
}

function renderNode(node, rootColour, { x, y }) {
  const isRoot = node.ply === 0;
  const moverSymbol = STONE_SYMBOLS[(rootColour + node.ply + 1) % 2];
  const valueText = formatValue(node.value);
  const group = createSvg("g", { class: moverSymbol, transform: `translate(${x} ${y})` });
  group.append(createSvg("title", {}, `Value for the root player: ${valueText}`));
  group.append(createSvg("circle", { r: isRoot ? 4 : 10.5 }));
  if (!isRoot) group.append(createSvg("text", {}, node.square));
  if (node.ply === 1) group.append(createSvg("text", { class: "value", x: -16, y: -7 }, valueText));
  return group;
}

function renderEdge(child, start, end) {
  const controlX = start.x + COLUMN_SPACING / 2;
  const curve = `C${controlX} ${start.y} ${start.x} ${end.y} ${controlX + 6} ${end.y}`;
  return createSvg("path", {
    class: child.is_principal ? "principal" : "",
    d: `M${start.x} ${start.y}${curve}H${end.x}`,
  });
}

function renderTree(nodes, rootColour) {
  const childrenByParent = Map.groupBy(nodes, (node) => node.parent);
  const edgeElements = [];
  const nodeElements = [];
  let rowCount = 0;
  let width = 0;

  /** Render the subtree of `node` with one row per leaf, and return the node's coordinates. */
  function layOutSubtree(node) {
    const labelOffset = node.ply > 0 ? LABEL_WIDTH : 0;
    const point = { x: MARGIN + node.ply * COLUMN_SPACING + labelOffset, y: MARGIN + rowCount * ROW_SPACING };
    const children = selectDisplayedChildren(node, childrenByParent.get(node.index) ?? []);
    for (const child of children) {
      const childPoint = layOutSubtree(child);
      edgeElements.push(renderEdge(child, point, childPoint));
    }
    if (!children.length) rowCount += 1;
    width = Math.max(width, point.x + MARGIN);
    nodeElements.push(renderNode(node, rootColour, point));
    return point;
  }

  layOutSubtree(nodes[0]);
  edgeElements.reverse(); // so that the principal variation is painted on top
  return createSvg("svg", { width, height: rowCount * ROW_SPACING + MARGIN }, ...edgeElements, ...nodeElements);
}

function renderFeature({ kind, stones, spaces }, boardString) {
  const diagram = createSvg("svg", { viewBox: "0 0 90 40", role: "img", "aria-label": `Squares ${stones.join(", ")}` });
  for (const [square, symbol] of [...boardString].entries()) {
    const x = CELL_SPACING * (square % COLUMN_COUNT);
    const y = CELL_SPACING * Math.floor(square / COLUMN_COUNT);
    const cellClass = stones.includes(square) || spaces.includes(square) ? "in-feature" : "";
    diagram.append(createSvg("rect", { x, y, width: CELL_SIZE, height: CELL_SIZE, rx: 1, class: cellClass }));
    const isEmpty = symbol === EMPTY_SYMBOL;
    if (isEmpty && !stones.includes(square)) continue;
    const stoneClass = isEmpty ? "missing" : symbol;
    diagram.append(createSvg("circle", { cx: x + CELL_SIZE / 2, cy: y + CELL_SIZE / 2, r: 3.5, class: stoneClass }));
  }
  return createHtml("figure", {}, diagram, createHtml("figcaption", { class: "muted" }, kind));
}
