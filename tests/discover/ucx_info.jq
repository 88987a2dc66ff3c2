# Reads the text of `ucx_info -d`, and lists where the JSON report in $report differs from it.

# The pieces of text that start with a heading, and the "key: value" lines of one as an object.
def sections($heading): split($heading + ": ")[1:][] | $heading + ": " + .;
def fields: [capture("(^|#) *(?<key>[A-Za-z_ ]+): (?<value>[^\n]*)"; "g")] | reverse | from_entries;

def bytes:
    if . == null then 0
    elif startswith("unlimited") then null
    else capture("(?<number>[0-9]+)(?<unit>[KMGT]?)")
        | (.number | tonumber) * pow(1024; {"": 0, K: 1, M: 2, G: 3, T: 4}[.unit])
        | if . >= pow(2; 63) then null else . end
    end;
def limits($op):
    {max_short_bytes: .[$op + "_short"], max_bcopy_bytes: .[$op + "_bcopy"],
     max_zcopy_bytes: .[$op + "_zcopy"]} | map_values(bytes);
def atomics($bits):
    [to_entries[] | select((.key | startswith("atomic_")) and (.value | contains($bits)))
     | .key | ltrimstr("atomic_") | sub("^f"; "fetch_")] | sort;
def numbers_in: [scan("[0-9.]+") | tonumber];

def resource:
    {device: .Device, transport: .Transport,
     device_type: {network: "network", "intra-node": "shared_memory", accelerator: "accelerator",
                   loopback: "self"}[.Type],
     latency_ns: (.latency | numbers_in[0]), overhead_ns: (.overhead | numbers_in[0]),
     bandwidth_mib: (.bandwidth | numbers_in | add | round),
     am: limits("am"), put: limits("put"), get: limits("get"),
     atomics32: atomics("32"), atomics64: atomics("64")};

# What can be allocated changes with the free space, so only its sign is compared.
def sign: if . then [., 1] | min else . end;

def theirs:
    sections("Memory domain")
    | (fields | {component: .Component, name: .["Memory domain"],
                 allocation: (.allocate | bytes | sign), registration: (.register | bytes)}),
      (sections("Transport") | fields | select(.latency) | resource);

def ours:
    .domains[] | select(.problem | not)
    | {component, name, allocation: (.max_allocation_bytes | sign),
       registration: .max_registration_bytes},
      (.resources[] | select(.problem | not)
       | {device, transport, device_type, am, put, get,
          latency_ns: (.latency_seconds * 1e9 | round),
          overhead_ns: (.overhead_seconds * 1e9 | round),
          bandwidth_mib: (.bandwidth_bytes_per_second / pow(2; 20) | round),
          atomics32: (.atomics32 | sort), atomics64: (.atomics64 | sort)});

[theirs] as $theirs | [$report | ours] as $ours
| {compared: ($theirs | length), only_ucx_info: ($theirs - $ours), only_ours: ($ours - $theirs)}
