// The request that the page shows, as a command and as a program.

const forShell = (text) => (/^[\w.@=/:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
// curl reads semicolons and commas in a name as its own syntax, unless they are in double quotes.
const forCurl = (name) => (/^[\w.][\w./-]*$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`);
const forPython = JSON.stringify;

const server = () => new URL(".", location.href).href.replace(/\/$/, "");

export function curl(names, options, hasKey) {
  const files = Object.entries(names).map(([field, name]) => `-F ${forShell(`${field}=@${forCurl(name)}`)}`);
  return [
    `curl ${forShell(`${server()}/detect?${new URLSearchParams(options)}`)}`,
    ...(hasKey ? ['-H "Authorization: Bearer $ICFUSION_API_KEY"'] : []),
    files.join(" "),
  ].join(" \\\n  ");
}

export function python(names, options, hasKey) {
  const given = Object.entries({ ...names, ...options }).map(([name, value]) => `${name}=${forPython(value)}`);
  return [
    "from icfusion_client import Client",
    "",
    `client = Client(${forPython(server())})${hasKey ? "  # reads ICFUSION_API_KEY" : ""}`,
    `result = client.detect(${given.join(", ")})`,
    "print(result.detections)",
  ].join("\n");
}
