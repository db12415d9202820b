// Shows an element's data-tip beside the pointer, as text.
const tip = document.getElementById("tip");
document.addEventListener("pointermove", (event) => {
  const source = event.target.closest("[data-tip]");
  tip.hidden = !source;
  if (!source) return;
  tip.textContent = source.dataset.tip;
  const gap = 14;
  tip.style.left = Math.max(0, Math.min(event.clientX + gap, innerWidth - tip.offsetWidth - gap)) + "px";
  tip.style.top = Math.max(0, Math.min(event.clientY + gap, innerHeight - tip.offsetHeight)) + "px";
});

// Folded sections start closed, and are all printed.
const sections = [...document.querySelectorAll("details")];
let shown = sections.map(() => false);
const restore = () => sections.forEach((section, index) => (section.open = shown[index]));
restore();
addEventListener("afterprint", restore);
addEventListener("beforeprint", () => {
  shown = sections.map((section) => section.open);
  sections.forEach((section) => (section.open = true));
});
