"""A page that lists the input it gets, such as `shift+mousedown0@300,310`."""

PAGE = """
<body style="margin: 0; background: #00f; user-select: none">
<p id="log" style="position: fixed; width: 150px; font-size: 4px"></p>
<div style="position: fixed; left: 700px; top: 0; width: 100px; height: 100%; background: #0f0">
</div>
<textarea aria-label="Text" style="position: fixed; left: 900px; height: 300px"></textarea>
<script>
function note(e, what) {
  log.textContent += ` ${e.ctrlKey ? "ctrl+" : ""}${e.shiftKey ? "shift+" : ""}${what}`;
}
const at = (e) => `@${e.screenX},${e.screenY}`;
for (const kind of ["dblclick", "mousedown", "mouseup"]) {
  addEventListener(kind, (e) => {
    note(e, `${kind}${e.button}${at(e)}${e.detail == 3 ? "x3" : ""}`);
    if (e.button) e.preventDefault();
  });
}
addEventListener("contextmenu", (e) => e.preventDefault());
addEventListener("keyup", (e) => { if (e.key == "F8") note(e, "F8"); });
addEventListener("wheel", (e) => {
  if (e.deltaY) note(e, `wheel-${e.deltaY > 0 ? "down" : "up"}${at(e)}`);
  if (e.deltaX) note(e, `wheel-${e.deltaX > 0 ? "right" : "left"}${at(e)}`);
  e.preventDefault();
}, { passive: false });
</script>
"""
