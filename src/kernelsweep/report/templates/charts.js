// Replaces each static figure with its interactive form.
const specifications = JSON.parse(document.getElementById("specifications").textContent);
for (const element of document.querySelectorAll(".chart")) {
  await vegaEmbed(element, specifications[element.dataset.name], { mode: "vega-lite", renderer: "svg", actions: false });
}
