#!/bin/bash
# Tests visor on a GPU, and times every job beside PyTorch, in under ten minutes.
#   benchmarks/gpu.sh build DIRECTORY   builds the programs, with the libraries of this compiler; needs no GPU
#   benchmarks/gpu.sh run DIRECTORY     runs them, here or on a machine that has a GPU, CUDA, cuDNN and PyTorch
# Further arguments go to CMake, or to compare.py.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 build|run DIRECTORY [ARGUMENTS]" >&2; exit 2; }
action=$1
directory=$(realpath -m "$2")
shift 2
cd "$(dirname "$0")/.."

if [ "$action" = build ]; then
  cmake --preset cuda -B build/gpu "$@" >/dev/null
  cmake --build build/gpu --target visor-gpu-tests visor-bench visor_command
  mkdir -p "$directory"
  libraries=$(ldd build/gpu/bin/visor-bench | awk '/libstdc|libgcc_s|libgomp|libbenchmark/ {print $3}')
  install --strip build/gpu/bin/{visor-gpu-tests,visor-bench,visor} $libraries "$directory"
  exit
fi

cudnn=$(python3 -c "import nvidia.cudnn as c; print(list(c.__path__)[0])") # the same cuDNN as PyTorch's
export LD_LIBRARY_PATH=$directory:$cudnn/lib:${LD_LIBRARY_PATH:-}
timing=(--device cuda --precision tf32 --compile "$@")

# PyTorch fills its compiler's cache during the tests. Nothing is timed until both are done.
compiling=()
for job in $(cd benchmarks && python3 -c "import peer_jobs; print(*peer_jobs.jobs_on('cuda'))"); do
  python3 benchmarks/time_peers.py "$job" "${timing[@]}" --seconds 0 --mode pytorch-compile-nhwc-graph >/dev/null &
  compiling+=($!)
done

failed=0 # one failure must not cost the other results
echo "== tests"
"$directory/visor-gpu-tests" || failed=1
echo "== tests under compute-sanitizer"
timeout 150 compute-sanitizer --error-exitcode 1 --report-api-errors no "$directory/visor-gpu-tests" || failed=1
for process in "${compiling[@]}"; do wait "$process" || failed=1; done
echo "== visor against PyTorch"
python3 benchmarks/compare.py "${timing[@]}" --seconds 0.5 --bench "$directory/visor-bench" || failed=1
echo "== CPU against CUDA"
"$directory/visor" bench --seconds 0.3 generator-256 train-small-64 dqn-update || failed=1
exit $failed
