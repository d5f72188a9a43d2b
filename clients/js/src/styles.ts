// The defaults are in `:where`, which has no specificity, so any rule of the page wins over them.
const CSS =
  "likewise-list[hidden],.likewise-cards[hidden]{display:none!important}" +
  ":where(likewise-list,likewise-search){display:block;position:relative}" +
  ":where(.likewise-cards){list-style:none;margin:0;padding:0}" +
  ":where(likewise-list>.likewise-cards){display:grid;grid-auto-flow:column;grid-auto-columns:var(--likewise-card-width,10rem);" +
  "gap:1rem;overflow-x:auto;padding:4px}" +
  ":where(.likewise-card){display:block;color:inherit;text-decoration:none;overflow-wrap:anywhere;cursor:pointer}" +
  ":where(.likewise-card img){display:block;width:100%;aspect-ratio:1;object-fit:cover}" +
  ":where(likewise-search>.likewise-cards){position:absolute;z-index:10;inset:100% 0 auto;max-height:70vh;overflow-y:auto;" +
  "background:Canvas;color:CanvasText;border:1px solid GrayText}" +
  ":where(likewise-search .likewise-card){display:flex;gap:.5em;align-items:center;padding:.5em}" +
  ":where(likewise-search .likewise-card img){width:2.5em}" +
  ":where(likewise-search [aria-selected=true]){background:Highlight;color:HighlightText}" +
  ":where(.likewise-status){position:absolute;width:1px;height:1px;overflow:hidden;clip-path:inset(50%)}";

let sheet: CSSStyleSheet;

/** Unlike a `<style>`, an adopted sheet needs nothing of the page's Content-Security-Policy. */
export function addStyles(root: Document | ShadowRoot): void {
  if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(CSS);
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [sheet, ...root.adoptedStyleSheets];
}
