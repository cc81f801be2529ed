// Node answers an empty PUT with "100 Continue" and the result at once. When both come in one
// packet, Azure's C++ client misses the second and waits for seconds. So send only the result.
const http = require("http");
const listen = http.Server.prototype.listen;
http.Server.prototype.listen = function (...options) {
  this.on("checkContinue", (request, response) => {
    if (request.headers["content-length"] !== "0") response.writeContinue();
    else response._expect_continue = false;
    this.emit("request", request, response);
  });
  return listen.apply(this, options);
};
