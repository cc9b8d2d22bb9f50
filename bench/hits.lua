-- For wrk: asks for URLs as a proxy's client does, and counts the answers that are not the hit expected.
-- Each request has a random multiple of the step in place of the URL's %d. Its body is the file that has that
-- number, modulo the number of files. With a token, each request also has an id that makes it unlike any other.
local threads = {}
local header, value
-- wrk does not say which request an answer is for, so each body must settle an open request for that file.
local file_of, awaited = {}, {}
wrong = 0

function setup(thread)
    table.insert(threads, thread)
end

function init(args)
    local url, count, step = args[1], tonumber(args[2]), tonumber(args[3])
    local folder, files, token = args[4], tonumber(args[5]), args[8]
    header, value = args[6], args[7]
    for number = 0, files - 1 do
        local file = assert(io.open(folder .. "/" .. number, "rb"))
        file_of[file:read("*a")], awaited[number] = number, 0
        file:close()
    end
    wrk.headers["Host"] = url:match("//([^/]+)")
    wrk.headers["X-Request-Id"] = token and token .. "-%d"
    wrk.path = url
    local template, sent = wrk.format(), 0
    math.randomseed(tonumber(token) or 0)
    request = function()
        local number = (math.random(count) - 1) * step
        awaited[number % files] = awaited[number % files] + 1
        sent = sent + 1
        return template:format(number, sent)
    end
end

function response(status, headers, body)
    local file = file_of[body]
    if status == 200 and file and awaited[file] > 0 and (headers[header] or ""):sub(1, #value) == value then
        awaited[file] = awaited[file] - 1
    else
        wrong = wrong + 1
    end
end

function done(summary)
    local errors = summary.errors
    local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write
    io.write(string.format("%d %d\n", summary.requests, failed))
end
