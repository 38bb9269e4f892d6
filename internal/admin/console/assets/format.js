const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

export const count = (n) => whole.format(n);

export const compact = (n) => short.format(n);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= 1000;
  return `${unit ? short.format(n) : count(n)} ${units[unit]}`;
}

export const rate = (n) => `${bytes(n)}/s`;

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  for (const [size, unit] of [[86400, "d"], [3600, "h"], [60, "min"]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return "just now";
}

export const day = (time) => new Date(time).toLocaleDateString("en", { month: "short", day: "numeric" });

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Makes a sentence of an error's text. */
export const sentence = (text) => capital(String(text).trim()).replace(/\.?$/, ".");

/** Spells a name such as TRANSACTIONAL_ID or produce_rate as words. */
export const words = (constant) => constant.toLowerCase().replaceAll("_", " ");
