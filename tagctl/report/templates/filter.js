// Each .filtered section narrows its table by a search box and by selects on data- attributes.
const PAGE = 100;
for (const section of document.querySelectorAll(".filtered")) {
  const rows = [...section.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const search = section.querySelector("input");
  const selects = [...section.querySelectorAll("select")];
  const more = section.querySelector("button");
  let limit = PAGE;
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    rows.forEach((row, at) => {
      const match =
        words.every((word) => texts[at].includes(word)) &&
        selects.every((select) => !select.value || row.dataset[select.name] === select.value);
      row.hidden = !match || ++matches > limit;
    });
    section.querySelector("output").value = `${matches} of ${rows.length}`;
    more.hidden = matches <= limit;
  };
  section.addEventListener("input", () => { limit = PAGE; update(); });
  more.addEventListener("click", () => { limit *= 10; update(); });
  update();
}
