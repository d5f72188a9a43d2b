export const count = (number) => number.toLocaleString("en");
export const compact = (number) => number.toLocaleString("en", { notation: "compact" });
export const percent = (share) => `${Math.round(share * 100)}%`;
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function figure(number, digits = 3) {
  if (number == null) return "–";
  const places = Math.abs(number) >= 100 ? 0 : digits;
  return number.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places }).replace("-", "−");
}

export const signed = (number, digits) => (number > 0 ? "+" : "") + figure(number, digits);
export const plain = (number) => String(Number(number.toPrecision(4))).replace("-", "−");
export const day = (time) => (time ? new Date(time).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" }) : "");
export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const rate = (share) => (share == null ? "–" : `${figure(share * 100, 1)}%`);
export const listed = (words) => new Intl.ListFormat("en").format(words);

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, size]) => seconds >= size) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}

export function attribute(value) {
  if (Array.isArray(value)) return typeof value[0] === "number" ? counted(value.length, "number") : value.join(", ");
  return typeof value === "boolean" ? (value ? "yes" : "no") : String(value);
}
