// The request that the page shows, as a command and as a program.

const forShell = (text) => (/^[\w.@=/:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
// curl reads semicolons and commas in a name as its own syntax, unless they are in double quotes.
const forCurl = (name) => (/^[\w.][\w./-]*$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`);
const forPython = JSON.stringify;

const server = () => new URL(".", location.href).href.replace(/\/$/, "");
const address = (options) => `${server()}/detect?${new URLSearchParams(options)}`;

/** A browser tells no file's folder. Two files of one name are taken to lie in rgb/ and ir/. */
export function pathsOf(names) {
  return names.rgb === names.ir ? { rgb: `rgb/${names.rgb}`, ir: `ir/${names.ir}` } : names;
}

export function curl(paths, options, hasKey) {
  const files = Object.entries(paths).map(([field, path]) => `-F ${forShell(`${field}=@${forCurl(path)}`)}`);
  return [
    `curl ${forShell(address(options))}`,
    ...(hasKey ? ['-H "Authorization: Bearer $ICFUSION_API_KEY"'] : []),
    files.join(" "),
  ].join(" \\\n  ");
}

/** With the standard library alone, so that it runs before anything is installed. */
export function python(paths, options, hasKey) {
  return [
    `import base64, json, ${hasKey ? "os, " : ""}pathlib, urllib.request`,
    "",
    `paths = ${forPython(paths)}`,
    "frames = {key: base64.b64encode(pathlib.Path(path).read_bytes()).decode()",
    "          for key, path in paths.items()}",
    'headers = {"Content-Type": "application/json"}',
    ...(hasKey ? ['headers["Authorization"] = "Bearer " + os.environ["ICFUSION_API_KEY"]'] : []),
    `url = ${forPython(address(options))}`,
    "request = urllib.request.Request(url, json.dumps(frames).encode(), headers)",
    'print(json.load(urllib.request.urlopen(request))["detections"])',
  ].join("\n");
}
