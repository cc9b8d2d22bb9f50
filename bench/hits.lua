-- For wrk: asks for a URL as a proxy's client does, and counts the answers that are not the hit expected.
-- With a count, each request has a random number below it in place of the URL's %d, and may have an id that makes
-- it unlike any other.
local threads = {}
local body, header, value
wrong = 0

function setup(thread)
    table.insert(threads, thread)
end

function init(args)
    local url, count = args[1], tonumber(args[5])
    body, header, value = io.open(args[2], "rb"):read("*a"), args[3], args[4]
    wrk.headers["Host"] = url:match("//([^/]+)")
    wrk.path = url
    if count > 0 then
        if args[6] == "1" then
            wrk.headers["X-Request-Id"] = "%d"
        end
        local template = wrk.format()
        math.randomseed(os.time())
        request = function()
            return template:format(math.random(count) - 1, math.random(1e9))
        end
    end
end

function response(status, headers, received)
    if status ~= 200 or received ~= body or (headers[header] or ""):sub(1, #value) ~= value then
        wrong = wrong + 1
    end
end

function done(summary)
    local errors = summary.errors
    local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write
    io.write(string.format("%d %d\n", summary.requests, failed))
end
