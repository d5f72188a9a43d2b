-- For wrk. Its arguments are a method, a path, and a limit for each %d in the path, which gets a random number.
local method, path, limits

function init(args)
  method, path, limits = args[1], args[2], { tonumber(args[3]), tonumber(args[4]) }
end

function request()
  local filled = string.format(path, math.random(0, limits[1] - 1), math.random(0, (limits[2] or 1) - 1))
  return wrk.format(method, filled, nil, method == "PUT" and '{"rating": 4}' or nil)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
