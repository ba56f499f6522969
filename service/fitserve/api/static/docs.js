import { currentKey } from "./key.js";

const key = currentKey();
const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger",
  tryItOutEnabled: true,
  displayRequestDuration: true,
  validatorUrl: null,
  onComplete: () => key && ui.preauthorizeApiKey("key", key),
});
