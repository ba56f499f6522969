-- For wrk: posts the file that is named on the command line, and prints the results as JSON.
function init(args)
  local file = assert(io.open(args[1], "rb"))
  wrk.method = "POST"
  wrk.body = file:read("*a")
  file:close()
end

function done(summary, latency, requests)
  local errors = summary.errors
  io.write(string.format(
    '\n{"median_ms": %f, "p99_ms": %f, "rate": %f, "errors": %d}\n',
    latency:percentile(50) / 1000,
    latency:percentile(99) / 1000,
    (summary.requests - errors.status) / summary.duration * 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
