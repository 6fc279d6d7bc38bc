const { stops, total, rarest } = JSON.parse(document.getElementById("slider-data").textContent);
const slider = document.getElementById("threshold");
const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;
const show = (id, value) => (document.getElementById(id).textContent = value.toLocaleString("en"));

function update() {
  const [confidence, accepted, errors, low, high] = stops[slider.value];
  // Enough digits to tell a run of nines from 1, rounded down so that the figures hold for it.
  const digits = Math.min(10, 3 + Math.floor(-Math.log10(Math.max(1 - confidence, 1e-12))));
  const threshold = (Math.floor(confidence * 10 ** digits) / 10 ** digits).toFixed(digits);
  slider.setAttribute("aria-valuetext", threshold);
  show("confidence", threshold);
  show("automated", accepted);
  show("automated-share", percent(accepted / total));
  show("errors", errors);
  show("errors-share", `${percent(errors / accepted)} (${percent(low)} to ${percent(high)})`);
  show("rejected", total - accepted);
  show("rejected-share", percent(1 - accepted / total));
  if (rarest) {
    const [right, wrong, rejected] = rarest[slider.value];
    show("rarest-right", right);
    show("rarest-wrong", wrong);
    show("rarest-rejected", rejected);
  }
}

slider.addEventListener("input", update);
update();
