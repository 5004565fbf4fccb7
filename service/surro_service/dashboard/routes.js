// Addresses within the page: #/section/name?query.

export function link(section, name, query = {}) {
  const search = queryText(query);
  return `#/${section}${name ? `/${encodeURIComponent(name)}` : ""}${search}`;
}

export function place() {
  const [path, search] = location.hash.split("?");
  const [, section, name] = path.split("/");
  return {
    section: section || "train",
    name: name || undefined,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

/** Goes to an address, and draws it afresh if it is the present one. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/** With its "?", and without the fields that have no value. */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}
