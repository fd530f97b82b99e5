//! The open spin-1/2 chain H = sum of S(i) . S(i+1), measured and optimised by ariadnetor.

use ariadnetor_algorithms::dmrg::{DmrgOps, DmrgSweepParams, LocalEigensolverParams, dmrg_2site};
use ariadnetor_algorithms::krylov::LanczosParams;
use ariadnetor_mps::{
    BraketEnvOps, BraketEnvs, Mpo, Mps, MpsCodec, MpsOps, TensorChain, TruncSvdParams, braket,
    inner, load_mps_from_path, save_mps_to_path,
};
use ariadnetor_tensor::{
    BlockSparseLayout, BlockSparseStorage, DenseLayout, DenseStorage, DirectionTag, Host,
    MemoryOrder, OpsFor, ScalarCodec, Storage, StorageFor, Tensor, TensorLayout, U1Sector,
};

use crate::Result;
use crate::plain::{Leg, Site, SiteTensor, indices};

/// The channels of the operator's bond, in ascending order of charge.
const LOWERED: usize = 0;
const START: usize = 1;
const AFTER_SZ: usize = 2;
const DONE: usize = 3;
const RAISED: usize = 4;

fn element(left: usize, ket: usize, bra: usize, right: usize) -> f64 {
    match (left, ket, bra, right) {
        (START, _, _, START) | (DONE, _, _, DONE) if ket == bra => 1.0,
        (START, _, _, AFTER_SZ) | (AFTER_SZ, _, _, DONE) if ket == bra => ket as f64 - 0.5,
        (START, 0, 1, RAISED) | (START, 1, 0, LOWERED) => 0.5,
        (RAISED, 1, 0, DONE) | (LOWERED, 0, 1, DONE) => 1.0,
        _ => 0.0,
    }
}

/// One site of the operator, with the axes (left, ket, bra, right) and the charges of `spin`.
fn operator_site(spin: &Site, is_first: bool, is_last: bool) -> Result<Site> {
    if spin.shape.len() != 3 || spin.shape[1] != 2 {
        return Err("every site must have three legs and a physical dimension of 2".into());
    }
    let (first_left, lefts) = if is_first { (START, 1) } else { (0, 5) };
    let (first_right, rights) = if is_last { (DONE, 1) } else { (0, 5) };
    let mut site = Site::zeros(&[lefts, 2, 2, rights], MemoryOrder::ColumnMajor);
    for (value, at) in site.values.iter_mut().zip(indices(&site.shape)) {
        value.0 = element(first_left + at[0], at[1], at[2], first_right + at[3]);
    }
    if let Some(physical) = spin.legs.get(1) {
        let [(down, _), (up, _)] = physical.sectors.as_slice() else {
            return Err("every physical leg must have two sectors".into());
        };
        let step = up[0] - down[0];
        let bond = |is_edge| match is_edge {
            true => vec![(vec![0], 1)],
            false => vec![(vec![-step], 1), (vec![0], 3), (vec![step], 1)],
        };
        site.flux = vec![0];
        site.legs = [
            (DirectionTag::Out, bond(is_first)),
            (DirectionTag::In, physical.sectors.clone()),
            (DirectionTag::Out, physical.sectors.clone()),
            (DirectionTag::In, bond(is_last)),
        ]
        .map(|(direction, sectors)| Leg { direction, sectors })
        .into();
    }
    Ok(site)
}

fn sweep_params(sweeps: usize) -> DmrgSweepParams {
    DmrgSweepParams {
        max_sweeps: sweeps,
        min_sweeps: 1,
        energy_tol: 1e-12,
        eigensolver: LocalEigensolverParams::Lanczos(LanczosParams {
            seed: Some(1),
            ..Default::default()
        }),
        trunc: TruncSvdParams {
            chi_max: Some(64),
            target_trunc_err: None,
        },
    }
}

pub struct Task<'a> {
    pub source: &'a str,
    /// Where to save the optimised state, and the most sweeps to run.
    pub dmrg: Option<(&'a str, usize)>,
}

impl Task<'_> {
    pub fn run_dense<T: ScalarCodec<Real = f64>>(&self) -> Result<()> {
        self.run::<T, DenseStorage<T>, DenseLayout>()
    }

    pub fn run_u1<T: ScalarCodec<Real = f64>>(&self) -> Result<()> {
        self.run::<T, BlockSparseStorage<T>, BlockSparseLayout<U1Sector>>()
    }

    fn run<T, St, L>(&self) -> Result<()>
    where
        T: ScalarCodec<Real = f64>,
        St: Storage + StorageFor<L> + Clone,
        L: TensorLayout + Clone,
        Tensor<St, L>: SiteTensor,
        Mps<St, L>: MpsCodec + DmrgOps<T> + MpsOps<T, Storage = St, Layout = L>,
        BraketEnvs<St, L>: BraketEnvOps<T, Storage = St, Layout = L>,
        Host: OpsFor<St>,
    {
        let mut state = load_mps_from_path::<St, L>(self.source)?;
        let mut sites = vec![];
        for (i, spin) in state.sites().iter().enumerate() {
            sites.push(operator_site(&spin.to_plain(), i == 0, i + 1 == state.len())?.to_tensor());
        }
        let hamiltonian = Mpo::from_sites(sites);
        if let Some((target, sweeps)) = self.dmrg {
            state = dmrg_2site::<T, St, L>(&hamiltonian, &state, &sweep_params(sweeps))?.1;
            save_mps_to_path(&state, target)?;
        }
        // `Mps::norm` would trust the canonical form instead of looking at the numbers.
        let host = Host::shared();
        let weight = inner::<T, _, _, _>(host.as_ref(), &state, &state).re();
        let energy = braket::<T, _, _, _>(host.as_ref(), &state, &hamiltonian, &state).re();
        let report = serde_json::json!({"norm": weight.sqrt(), "energy": energy / weight});
        println!("{report}");
        Ok(())
    }
}
