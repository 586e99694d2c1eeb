use std::collections::BTreeMap;

use crate::{Json, Kind};

choice! {
    /// What runs a type's pods. A `proxy` has none.
    #[serde(rename_all = "lowercase")]
    pub enum WorkloadType {
        #[default]
        Deployment,
        StatefulSet,
        CronJob,
        Job,
        Proxy,
    }

    /// Whether a type is the organization's or the cluster's.
    pub enum TypeKind {
        #[default]
        ComponentType,
        ClusterComponentType,
    }

    /// Whether a trait is the organization's or the cluster's.
    pub enum TraitKind {
        #[default]
        Trait,
        ClusterTrait,
    }

    /// Where an object goes.
    #[serde(rename_all = "lowercase")]
    pub enum TargetPlane {
        #[default]
        DataPlane,
        ObservabilityPlane,
    }

    /// What an operation of a patch does.
    #[serde(rename_all = "lowercase")]
    pub enum PatchOp {
        #[default]
        Add,
        Replace,
        Remove,
    }
}

model! {
    /// A type of component: what a developer may set, and the objects that run it. `${…}` in its text is CEL.
    pub struct ComponentTypeSpec {
        /// What runs the pods. It can't be changed.
        pub workload_type: WorkloadType,
        #[serde(flatten)]
        pub contract: Contract,
        /// The objects of one component in one environment.
        pub resources: Vec<TypeResource>,
        /// The traits that every component of this type has.
        pub traits: Vec<EmbeddedTrait>,
        /// The traits that a Component may add. Default: none.
        pub allowed_traits: Vec<TraitRef>,
        /// OpenChoreo's build workflows. Not used.
        pub allowed_workflows: Vec<WorkflowRef>,
    }

    /// A ComponentType for every organization. Its objects may be outside the project's namespace.
    pub struct ClusterComponentTypeSpec {
        #[serde(flatten)]
        pub common: ComponentTypeSpec,
    }

    /// An addition to a component: objects of its own, and changes to the component's. `${…}` in its text is CEL.
    pub struct TraitSpec {
        #[serde(flatten)]
        pub contract: Contract,
        /// The objects that it adds.
        pub creates: Vec<ObjectTemplate>,
        /// Its changes to the objects so far.
        pub patches: Vec<TraitPatch>,
        /// The objects that it takes away. Never a workload.
        pub removes: Vec<Selection>,
    }

    /// A Trait for every organization. Its objects may be outside the project's namespace.
    pub struct ClusterTraitSpec {
        #[serde(flatten)]
        pub common: TraitSpec,
    }

    /// What a type or a trait takes, and what it insists on.
    pub struct Contract {
        /// What a Component sets. It travels with a promotion.
        pub parameters: Option<SchemaSection>,
        /// What each environment sets, in its ComponentSettings.
        pub environment_configs: Option<SchemaSection>,
        /// Rules that must hold before anything is rendered.
        pub pre_render_validations: Vec<ValidationRule>,
        /// The older name of `preRenderValidations`. Give only one of the two.
        pub validations: Vec<ValidationRule>,
        /// Rules that must hold for the objects, after every trait.
        pub post_render_validations: Vec<PostRenderValidation>,
    }

    /// A schema.
    pub struct SchemaSection {
        /// JSON Schema. A `$ref` names an entry of its `$defs`.
        #[serde(rename = "openAPIV3Schema")]
        pub open_api_v3_schema: Option<Json>,
    }

    /// A rule, and what to say when it does not hold.
    pub struct ValidationRule {
        /// `${…}`, which must give true.
        pub rule: String,
        /// What the user is told.
        #[schemars(length(min = 1))]
        pub message: String,
    }

    /// A rule for some of the rendered objects, which sees each as `resource`.
    pub struct PostRenderValidation {
        /// `${…}` that says whether it applies. Default: always.
        pub when: Option<String>,
        #[serde(flatten)]
        pub each: Repetition,
        /// The objects.
        pub target: ValidationTarget,
        #[serde(flatten)]
        pub rule: ValidationRule,
    }

    /// The objects that a rule is for.
    pub struct ValidationTarget {
        #[serde(flatten)]
        pub objects: ObjectTarget,
        /// Whether it fails where there is none. Default: true.
        pub must_match: Option<bool>,
    }

    /// How often an entry is used, and for which plane.
    pub struct Repetition {
        /// `${…}` that gives a list, or a map as `{key, value}` by key. Default: once.
        pub for_each: Option<String>,
        /// The variable that holds each item.
        pub var: Option<String>,
        /// Pavane has no observability plane, and leaves out what is for one. Default: `dataplane`.
        pub target_plane: Option<TargetPlane>,
    }

    /// An object, or one for each item.
    pub struct ObjectTemplate {
        /// `${…}` that says whether it is made. Default: always.
        pub include_when: Option<String>,
        #[serde(flatten)]
        pub each: Repetition,
        /// Any Kubernetes object.
        pub template: Json,
    }

    /// One of a type's objects.
    pub struct TypeResource {
        /// A name for this entry, different from the others'. That of the workload is the `workloadType`.
        #[schemars(length(min = 1))]
        pub id: String,
        #[serde(flatten)]
        pub object: ObjectTemplate,
    }

    /// Some of the objects so far.
    pub struct ObjectTarget {
        /// Their API group. Empty: any.
        pub group: String,
        /// Their API version.
        pub version: String,
        /// Their kind.
        pub kind: String,
        /// `${…}` that picks among them, and sees each as `resource`.
        pub r#where: Option<String>,
    }

    /// Some objects, once or for each item.
    pub struct Selection {
        #[serde(flatten)]
        pub each: Repetition,
        /// The objects. Finding none is no error.
        pub target: ObjectTarget,
    }

    /// Changes to some objects.
    pub struct TraitPatch {
        #[serde(flatten)]
        pub selection: Selection,
        /// The changes, in order.
        pub operations: Vec<PatchOperation>,
    }

    /// One change.
    pub struct PatchOperation {
        /// `add` makes missing parents, and `replace` needs its key.
        pub op: PatchOp,
        /// A JSON Pointer, whose parts may end in `[2]`, `[-]`, `[*]` or `[?(@.name=='main')]`.
        pub path: String,
        /// The new value.
        pub value: Option<Json>,
    }

    /// A trait, by name.
    pub struct TraitRef {
        /// Default: `Trait`, and in a ClusterComponentType `ClusterTrait`.
        pub kind: Option<TraitKind>,
        /// Its name.
        #[schemars(length(min = 1))]
        pub name: String,
    }

    /// One use of a trait.
    pub struct TraitUse {
        #[serde(flatten)]
        pub of: TraitRef,
        /// A name for this use, different from the component's others.
        #[schemars(length(min = 1))]
        pub instance_name: String,
        /// Values for the trait's parameters.
        pub parameters: Option<Json>,
    }

    /// A trait that a type brings. Its values are templates, and see what the type does.
    pub struct EmbeddedTrait {
        #[serde(flatten)]
        pub common: TraitUse,
        /// Values for the trait's `environmentConfigs`.
        pub environment_configs: Option<Json>,
    }

    /// One of OpenChoreo's workflows.
    pub struct WorkflowRef {
        /// Workflow or ClusterWorkflow.
        pub kind: Option<String>,
        /// Its name.
        pub name: String,
    }

    /// A type, by name.
    pub struct TypeRef {
        /// Default: `ComponentType`.
        pub kind: Option<TypeKind>,
        /// Its `workloadType` and its name, such as `deployment/service`.
        pub name: String,
    }

    /// The type and the traits that a component has.
    pub struct TypeChoice {
        /// The ComponentType that runs it, in place of `type`. It can't be changed.
        pub component_type: Option<TypeRef>,
        /// Values for that type's parameters.
        pub parameters: Option<Json>,
        /// Its traits, in the order in which they apply.
        pub traits: Vec<TraitUse>,
    }

    /// A component's type and traits, as they were when this version was made.
    pub struct Composition {
        #[serde(flatten)]
        pub choice: TypeChoice,
        /// The spec of each as JSON text, by its kind and name, such as `Trait/sidecar`.
        pub definitions: BTreeMap<String, String>,
    }

    /// What one environment sets for a component's type and traits.
    pub struct EnvironmentConfigs {
        /// Values for the type's `environmentConfigs`.
        pub component_type_environment_configs: Option<Json>,
        /// The same for each trait, by its `instanceName`.
        pub trait_environment_configs: BTreeMap<String, Json>,
    }
}

impl WorkloadType {
    /// Every one.
    pub const ALL: [Self; 5] = [
        Self::Deployment,
        Self::StatefulSet,
        Self::CronJob,
        Self::Job,
        Self::Proxy,
    ];

    /// As a manifest spells it.
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The Kubernetes kind that runs the pods.
    pub fn kind(self) -> Option<String> {
        (self != Self::Proxy).then(|| format!("{self:?}"))
    }

    /// Whether its pods run all the time.
    pub fn serves(self) -> bool {
        matches!(self, Self::Deployment | Self::StatefulSet)
    }
}

impl TypeRef {
    /// The kind that it means.
    pub fn kind(&self) -> Kind {
        match self.kind.unwrap_or_default() {
            TypeKind::ComponentType => Kind::ComponentType,
            TypeKind::ClusterComponentType => Kind::ClusterComponentType,
        }
    }

    /// The `metadata.name` of the type.
    pub fn object_name(&self) -> &str {
        self.name
            .split_once('/')
            .map_or(&self.name, |(_, name)| name)
    }

    /// The workload type that its name starts with.
    pub fn workload_type(&self) -> Option<WorkloadType> {
        let (word, _) = self.name.split_once('/')?;
        WorkloadType::ALL
            .into_iter()
            .find(|known| known.word() == word)
    }
}

impl TraitRef {
    /// The kind that it means in an object of the kind `within`.
    pub fn kind_in(&self, within: Kind) -> Kind {
        match self.kind {
            Some(TraitKind::ClusterTrait) => Kind::ClusterTrait,
            None if within == Kind::ClusterComponentType => Kind::ClusterTrait,
            _ => Kind::Trait,
        }
    }
}

impl Composition {
    /// The key of a type or a trait in `definitions`.
    pub fn key(kind: Kind, name: &str) -> String {
        format!("{kind}/{name}")
    }

    /// The workload type of its ComponentType, if it has one.
    pub fn workload_type(&self) -> Option<WorkloadType> {
        self.choice.component_type.as_ref()?.workload_type()
    }
}
