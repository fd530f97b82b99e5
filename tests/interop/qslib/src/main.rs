//! Lets tests/interop/test_qslib.py call qslib's own crate. Each line of standard input is a JSON
//! request, and is answered by a line with {"ok": ...} or {"error": ...}.
//!
//! Records travel as text, and the floats of arrays and rows as their bits, so that only the crate
//! parses a float.

use qslib_io::*;
use serde_json::{Value, json};
use std::{error::Error, fs, io, path::Path};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn text<'a>(request: &'a Value, key: &str) -> &'a str {
    request[key].as_str().expect(key)
}

fn items<'a>(request: &'a Value, key: &str) -> &'a [Value] {
    request[key].as_array().expect(key)
}

fn integers(request: &Value, key: &str) -> Vec<u64> {
    let all = items(request, key).iter();
    all.map(|item| item.as_u64().expect(key)).collect()
}

fn floats(request: &Value, key: &str) -> Vec<f64> {
    let bits = integers(request, key).into_iter();
    bits.map(f64::from_bits).collect()
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn config(request: &Value) -> Outcome<ScientificConfig> {
    Ok(ScientificConfig::from_yaml(text(request, "config"))?)
}

/// Parses and checks a record, and prints it again.
fn reprint(request: &Value) -> Outcome<Value> {
    let source = text(request, "text");
    macro_rules! with_yaml {
        ($kind:ty) => {{
            let record = match text(request, "syntax") {
                "yaml" => <$kind>::from_yaml(source)?,
                _ => <$kind>::from_json(source)?,
            };
            (record.to_json()?, Some(record.to_yaml()?))
        }};
    }
    let (json, yaml) = match text(request, "schema") {
        "qslib-config-v1" => with_yaml!(ScientificConfig),
        "qslib-summary-v1" => with_yaml!(RunSummary),
        "qslib-exact-run-v1" => with_yaml!(ExactRun),
        "qslib-sse-run-v1" => with_yaml!(SseRun),
        "qslib-manifest-v1" => (ArtifactManifest::from_json(source)?.to_json()?, None),
        "qslib-checkpoint-v1" => (Checkpoint::from_json(source)?.to_json()?, None),
        "qslib-trajectory-v1" => (ColumnarTrajectory::from_json(source)?.to_json()?, None),
        "qslib-parquet-dataset-v1" => (ParquetDatasetManifest::from_json(source)?.to_json()?, None),
        other => panic!("unknown schema {other}"),
    };
    Ok(json!({"checksum": checksum(json.as_bytes()), "json": json, "yaml": yaml}))
}

fn write_checkpoint(request: &Value, path: &Path) -> Outcome<Value> {
    let config = config(request)?;
    let state = AcceptedStateMetadata::from_bytes(text(request, "accepted_state").as_bytes())?;
    let rng = RngStateMetadata::from_bytes(text(request, "rng_state").as_bytes())?;
    let (payload, rng_bytes) = (state.to_bytes()?, rng.to_bytes()?);
    let mut arrays = Vec::new();
    for array in items(request, "arrays") {
        let shape = integers(array, "shape").into_iter().map(|n| n as usize);
        let values = floats(array, "values");
        let entry = CheckpointArray::from_values(text(array, "name"), shape.collect(), &values)?;
        arrays.push((entry.0, values));
    }
    let envelope = Checkpoint::new(
        &config.run_id,
        state.accepted_steps,
        &state.parameter_layout_fingerprint,
        checksum(&rng_bytes),
        &payload,
    )
    .bind_config(&config)?
    .with_state_metadata(state, rng)?
    .with_arrays(arrays.iter().map(|(entry, _)| entry.clone()).collect())?;
    let borrowed: Vec<_> = arrays.iter().map(|(e, values)| (e, &values[..])).collect();
    write_checkpoint_bundle(path, &envelope, &payload, &rng_bytes, &borrowed)?;
    Ok(Value::Null)
}

fn read_checkpoint(request: &Value, path: &Path) -> Outcome<Value> {
    let bundle = read_checkpoint_bundle(path)?;
    bundle.checkpoint.validate_config(&config(request)?)?;
    let arrays = bundle.arrays.iter().map(
        |(entry, values)| json!({"name": entry.name, "shape": entry.shape, "values": bits(values)}),
    );
    Ok(json!({"envelope": bundle.checkpoint.to_json()?, "arrays": arrays.collect::<Vec<_>>()}))
}

fn write_manifest(request: &Value, path: &Path) -> Outcome<Value> {
    let mut entries = Vec::new();
    for name in items(request, "files").iter().filter_map(Value::as_str) {
        let data = fs::read(path.join(name))?;
        entries.push(ArtifactEntry::new(name, checksum(&data), data.len() as u64));
    }
    let manifest = ArtifactManifest::new(config(request)?.checksum()?, entries)?;
    atomic_write(&path.join("manifest.json"), manifest.to_json()?.as_bytes())?;
    Ok(Value::Null)
}

fn read_manifest(request: &Value, path: &Path) -> Outcome<Value> {
    let manifest = ArtifactManifest::from_json(&fs::read_to_string(path.join("manifest.json"))?)?;
    manifest.validate_config(&config(request)?)?;
    for entry in &manifest.entries {
        manifest.validate_artifact(&entry.path, &fs::read(path.join(&entry.path))?)?;
    }
    Ok(json!(manifest.entries.len()))
}

fn write_dataset(request: &Value, path: &Path) -> Outcome<Value> {
    let config = config(request)?;
    let mut manifest = ParquetDatasetManifest::new(config.checksum()?)?;
    for (index, part) in items(request, "parts").iter().enumerate() {
        let (times, energies) = (floats(part, "time"), floats(part, "energy"));
        let rows = ColumnarTrajectory::from_columns(integers(part, "step"), times, energies)?;
        let name = format!("part-{index:03}.parquet");
        manifest.append_part(path, &name, &rows.bind_config(&config)?)?;
    }
    manifest.write_manifest(path)?;
    if request["complete"] == true {
        manifest.finish(path)?;
    }
    Ok(Value::Null)
}

fn read_dataset(request: &Value, path: &Path) -> Outcome<Value> {
    let manifest = ParquetDatasetManifest::inspect(path)?;
    manifest.validate_config(&config(request)?)?;
    let mut parts = Vec::new();
    for entry in &manifest.parts {
        let rows = ColumnarTrajectory::read_parquet(&path.join(&entry.path))?;
        if rows.config_checksum != manifest.config_checksum {
            return Err("a part belongs to another configuration".into());
        }
        let (times, energies) = (bits(&rows.times), bits(&rows.energies));
        parts.push(json!({"step": rows.steps, "time": times, "energy": energies}));
    }
    Ok(json!(parts))
}

fn answer(request: &Value) -> Outcome<Value> {
    let path = Path::new(request["path"].as_str().unwrap_or_default());
    match text(request, "call") {
        "reprint" => reprint(request),
        "checksum" => Ok(json!(checksum(&fs::read(path)?))),
        "write_checkpoint" => write_checkpoint(request, path),
        "read_checkpoint" => read_checkpoint(request, path),
        "write_manifest" => write_manifest(request, path),
        "read_manifest" => read_manifest(request, path),
        "write_dataset" => write_dataset(request, path),
        "read_dataset" => read_dataset(request, path),
        other => panic!("unknown call {other}"),
    }
}

fn main() -> Outcome<()> {
    for line in io::stdin().lines() {
        match answer(&serde_json::from_str(&line?)?) {
            Ok(value) => println!("{}", json!({"ok": value})),
            Err(error) => println!("{}", json!({"error": error.to_string()})),
        }
    }
    Ok(())
}
