//! The other side of tnio's interoperability tests: every file is read or written by ariadnetor.

mod physics;
mod plain;

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom, stdin};
use std::process::ExitCode;

use ariadnetor_mps::{
    Mps, MpsCodec, MpsManifest, TensorChain, load_mps_from_path, save_mps_to_path,
};
use ariadnetor_tensor::{
    BlockSparseLayout, BlockSparseStorage, Complex, DenseLayout, DenseStorage, ScalarCodec,
    ScalarTag, SectorTag, SerializableSector, Storage, StorageFor, Tensor, TensorLayout, U1Sector,
    Z2Sector,
};

use plain::{Chain, Site, SiteTensor};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: ariadnetor-peer COMMAND
  load FILE          print the chain as JSON, each site as a dense array
  save FILE          save the chain that standard input holds in that form
  resave IN OUT      load, then save
  measure FILE       print the norm, and the value of each MPO that standard input lists
  overlap FILE OTHER measure, and print the size of the overlap too
  dmrg IN OUT SWEEPS lower the first MPO's value by two-site DMRG, then measure";

enum Task<'a> {
    Load(&'a str),
    Save(&'a str, Chain),
    Resave(&'a str, &'a str),
    Physics(physics::Task<'a>),
}

fn transfer<St, L>(task: &Task) -> Result<()>
where
    St: Storage + StorageFor<L>,
    L: TensorLayout,
    Mps<St, L>: MpsCodec,
    Tensor<St, L>: SiteTensor,
{
    match task {
        Task::Load(path) => {
            let mps = load_mps_from_path::<St, L>(path)?;
            let chain = Chain {
                scalar_type: <Mps<St, L> as MpsCodec>::Scalar::TAG,
                sector_type: Mps::<St, L>::sector_tag(),
                canonical_form: mps.canonical_form().clone(),
                sites: mps.sites().iter().map(SiteTensor::to_plain).collect(),
            };
            println!("{}", serde_json::to_string(&chain)?);
        }
        Task::Save(path, chain) => {
            let mut mps = match chain.sites.as_slice() {
                [] => Mps::<St, L>::empty(),
                sites => Mps::from_sites(sites.iter().map(Site::to_tensor).collect()),
            };
            mps.set_canonical_form(chain.canonical_form.clone());
            save_mps_to_path(&mps, path)?;
        }
        Task::Resave(source, target) => {
            save_mps_to_path(&load_mps_from_path::<St, L>(source)?, target)?;
        }
        Task::Physics(_) => return Err("this program has no DMRG for these types".into()),
    }
    Ok(())
}

/// ariadnetor fixes a chain's types at compile time, so each supported symmetry is listed here.
fn transfer_with_scalar<T: ScalarCodec>(task: &Task, symmetry: Option<SectorTag>) -> Result<()> {
    type U1 = U1Sector;
    type Z2 = Z2Sector;
    let Some(symmetry) = symmetry else {
        return transfer::<DenseStorage<T>, DenseLayout>(task);
    };
    macro_rules! try_sectors {
        ($($sector:ty),*) => {$(
            if symmetry == <$sector>::type_tag() {
                return transfer::<BlockSparseStorage<T>, BlockSparseLayout<$sector>>(task);
            }
        )*};
    }
    try_sectors!(U1, Z2, (U1, U1), (U1, Z2), (Z2, U1), (Z2, Z2), ((U1, Z2), U1), (U1, (Z2, U1)));
    Err(format!("this program is not compiled for {symmetry:?}").into())
}

/// The types to load a file as. For an unreadable one any will do: ariadnetor then says why.
fn types_of(path: &str) -> Result<(ScalarTag, Option<SectorTag>)> {
    let mut file = BufReader::new(File::open(path)?);
    file.seek(SeekFrom::Start(16))?;
    Ok(match ciborium::from_reader::<MpsManifest, _>(file) {
        Ok(manifest) => (manifest.scalar_type, manifest.sector_type),
        Err(_) => (ScalarTag::F64, None),
    })
}

fn physics_task<'a>(
    source: &'a str,
    other: Option<&'a str>,
    dmrg: Option<(&'a str, usize)>,
) -> Result<Task<'a>> {
    Ok(Task::Physics(physics::Task {
        source,
        operators: serde_json::from_reader(stdin().lock())?,
        other,
        dmrg,
    }))
}

fn run(arguments: &[&str]) -> Result<()> {
    let task = match *arguments {
        ["load", path] => Task::Load(path),
        ["save", path] => Task::Save(path, serde_json::from_reader(stdin().lock())?),
        ["resave", source, target] => Task::Resave(source, target),
        ["measure", source] => physics_task(source, None, None)?,
        ["overlap", source, other] => physics_task(source, Some(other), None)?,
        ["dmrg", source, target, sweeps] => {
            physics_task(source, None, Some((target, sweeps.parse()?)))?
        }
        _ => return Err(USAGE.into()),
    };
    let (scalar, symmetry) = match &task {
        Task::Save(_, chain) => (chain.scalar_type, chain.sector_type.clone()),
        _ => types_of(arguments[1])?,
    };
    if let Task::Physics(task) = &task {
        match (scalar, &symmetry) {
            (ScalarTag::F64, None) => return task.run_dense::<f64>(),
            (ScalarTag::C64, None) => return task.run_dense::<Complex<f64>>(),
            (ScalarTag::F64, Some(SectorTag::U1)) => return task.run_u1::<f64>(),
            (ScalarTag::C64, Some(SectorTag::U1)) => return task.run_u1::<Complex<f64>>(),
            (ScalarTag::F64, Some(pair)) if *pair == <(U1Sector, U1Sector)>::type_tag() => {
                return task.run_u1_pair::<f64>();
            }
            _ => {}
        }
    }
    match scalar {
        ScalarTag::F32 => transfer_with_scalar::<f32>(&task, symmetry),
        ScalarTag::F64 => transfer_with_scalar::<f64>(&task, symmetry),
        ScalarTag::C32 => transfer_with_scalar::<Complex<f32>>(&task, symmetry),
        ScalarTag::C64 => transfer_with_scalar::<Complex<f64>>(&task, symmetry),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ariadnetor-peer: {error}");
            ExitCode::FAILURE
        }
    }
}
