// Prints the size of the bladder in every map. Needs the package mqtt. Usage: node subscriber.js HOST PORT
const client = require("mqtt").connect({ host: process.argv[2], port: Number(process.argv[3]) });
const grids = new Map();

client.subscribe(["vesica/+/grid", "vesica/+/map"]);
client.on("message", (topic, message) => {
  const payload = JSON.parse(message);
  if (topic.endsWith("/grid")) {
    grids.set(payload.id, payload.sizes);
  } else if (payload.probability === null) {
    console.log(`${payload.bed} no map: ${payload.reason}`);
  } else if (grids.has(payload.grid)) {
    const bytes = Buffer.from(payload.probability, "base64");
    const mm3 = grids.get(payload.grid).reduce((sum, size, i) => sum + (bytes[i] > 127 ? size : 0), 0);
    console.log(`${payload.bed} ${Math.round(mm3 / 1000)} mL`);
  }
});
