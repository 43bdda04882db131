const search = document.getElementById("search");
const modules = [...document.querySelectorAll("#modules li")];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const module of modules) {
    module.hidden = !words.every((word) => module.dataset.text.includes(word));
  }
  const shown = modules.filter((module) => !module.hidden).length;
  document.getElementById("count").textContent = `${shown} of ${modules.length} modules`;
}

search.value ||= new URLSearchParams(location.search).get("q") ?? "";
search.addEventListener("input", filter);
filter();
