//! ariadnetor's own save and load, as a peer of `tnio bench` (docs/reference/benchmarks.md). `tnio` is on
//! the PATH.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write, stdin};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ariadnetor_mps::{Mps, MpsCodec, load_mps_from_path, save_mps, save_mps_to_path};
use ariadnetor_tensor::{
    BlockSparseLayout, BlockSparseStorage, Complex, DenseLayout, DenseStorage, Storage, StorageFor,
    TensorLayout, U1Sector,
};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NAME: &str = "ariadnetor (Rust)";

unsafe extern "C" {
    safe fn malloc_trim(pad: usize) -> i32;
}

fn peak_memory() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let rest = status.split_once("VmHWM:").ok_or("no VmHWM")?.1;
    let kib: u64 = rest.split_whitespace().next().ok_or("no VmHWM")?.parse()?;
    Ok(1024 * kib)
}

fn measure<T>(action: impl FnOnce() -> Result<T>) -> Result<(T, Value)> {
    malloc_trim(0);
    fs::write("/proc/self/clear_refs", "5")?;
    let (before, start) = (peak_memory()?, Instant::now());
    let result = action()?;
    let seconds = start.elapsed().as_secs_f64();
    let memory = peak_memory()?.saturating_sub(before);
    Ok((result, json!({"seconds": seconds, "memory": memory})))
}

fn take<St, L>(mps: &Mps<St, L>, step: &str, directory: &Path) -> Result<Value>
where
    St: Storage + StorageFor<L>,
    L: TensorLayout,
    Mps<St, L>: MpsCodec,
{
    let path = directory.join("state.mps");
    let save = || {
        let mut file = BufWriter::new(File::create(&path)?);
        save_mps(mps, &mut file)?;
        Ok(file.flush()?)
    };
    // This call syncs the file, but not its directory.
    let save_durably = || {
        save_mps_to_path(mps, &path)?;
        Ok(File::open(directory)?.sync_all()?)
    };
    match step {
        "save" => Ok(measure(save)?.1),
        "durable_save" => Ok(measure(save_durably)?.1),
        "load" | "cold_load" => {
            let (loaded, figures) = measure(|| Ok(load_mps_from_path::<St, L>(&path)?))?;
            let (mut saved, mut again) = (Vec::new(), Vec::new());
            save_mps(mps, &mut saved)?;
            save_mps(&loaded, &mut again)?;
            if saved != again {
                return Err("it gave another state than was saved".into());
            }
            Ok(figures)
        }
        _ => Ok(json!({"seconds": null})),
    }
}

/// Returns false if the file holds other types than these.
fn serve<St, L>(source: &Path) -> Result<bool>
where
    St: Storage + StorageFor<L>,
    L: TensorLayout,
    Mps<St, L>: MpsCodec,
{
    let Ok(mps) = load_mps_from_path::<St, L>(source) else {
        return Ok(false);
    };
    println!("{}", json!({"contenders": [{"name": NAME}]}));
    for line in stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let text = |key| request[key].as_str().ok_or("a request lacks a key");
        let answer = take(&mps, text("step")?, Path::new(text("directory")?));
        println!(
            "{}",
            answer.unwrap_or_else(|error| json!({"error": error.to_string()}))
        );
    }
    Ok(true)
}

/// ariadnetor fixes a chain's types at compile time.
fn serve_any(source: &Path) -> Result<bool> {
    type Pair = (U1Sector, U1Sector);
    macro_rules! serve_scalar {
        ($scalar:ty) => {
            serve::<BlockSparseStorage<$scalar>, BlockSparseLayout<Pair>>(source)?
                || serve::<BlockSparseStorage<$scalar>, BlockSparseLayout<U1Sector>>(source)?
                || serve::<DenseStorage<$scalar>, DenseLayout>(source)?
        };
    }
    Ok(serve_scalar!(f64) || serve_scalar!(Complex<f64>))
}

fn main() -> Result<()> {
    let state = std::env::args_os()
        .nth(1)
        .ok_or("usage: ariadnetor-bench STATE")?;
    let source = Path::new(&state).with_file_name("peer-ariadnetor.mps");
    let mut convert = Command::new("tnio");
    convert.arg("convert").arg(&state).arg(&source);
    if !(convert.output()?.status.success() && serve_any(&source)?) {
        let reason = "it is timed on one MPS in double precision, with up to two U(1) charges";
        println!(
            "{}",
            json!({"contenders": [{"name": NAME, "skipped": reason}]})
        );
    }
    Ok(())
}
