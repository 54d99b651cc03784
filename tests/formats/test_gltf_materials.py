import numpy as np
import pytest

import gpupipe as gp
from tests.formats.files import Gltf, first_texel, image_bytes, only

RED = {"pbrMetallicRoughness": {"baseColorFactor": [0.5, 0, 0, 0.5]}}
GLOSSY = {
    "KHR_materials_pbrSpecularGlossiness": {
        "diffuseFactor": [0, 0.5, 0, 1],
        "specularFactor": [0.04] * 3,
        "glossinessFactor": 0.25,
    }
}
GLASS = {"KHR_materials_transmission": {"transmissionFactor": 1}}
PLAIN_GLOSSY = {"KHR_materials_pbrSpecularGlossiness": {}}
VELVET = {"KHR_materials_sheen": {"sheenColorFactor": [0, 1, 0]}}
BRIGHTER = {"KHR_materials_emissive_strength": {"emissiveStrength": 8}}


@pytest.fixture
def dressed(read):
    def dressed(file, **material):
        uvs = {f"TEXCOORD_{n}": file.accessor([[n, 0]] * 3) for n in (0, 1, 2)}
        file.show(attributes=uvs, material=file.add("materials", **material))
        return only(read("a.glb", file.glb()))

    return dressed


def base_texture(**info):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0} | info}}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, {"linear_color": [0.5, 0, 0, 0.5], "metallic": 1, "roughness": 1, "double_sided": 0}),
        ({"extensions": VELVET}, {"linear_color": [0.5, 0.1, 0, 0.5]}),
        ({"extensions": GLASS}, {"transmission": 1, "is_see_through": True}),
        ({"extensions": GLASS | {"KHR_materials_ior": {"ior": 2}}}, {"ior": 1}),
        ({"extensions": GLASS | {"KHR_materials_volume": {"thicknessFactor": 1}}}, {"ior": 1.5}),
        ({"alphaMode": "BLEND"}, {"transmission": 0, "is_see_through": True}),
        ({"emissiveFactor": [0, 0, 0.5], "extensions": BRIGHTER}, {"linear_emissive": [0, 0, 4]}),
        ({"extensions": PLAIN_GLOSSY}, {"linear_color": 1, "metallic": 1, "roughness": 0}),
        (
            {"extensions": GLOSSY},
            {"linear_color": [0, 0.5, 0, 1], "metallic": 0, "roughness": 0.75},
        ),
    ],
)
def test_factors(dressed, more, expected):
    material = dressed(Gltf(), **RED, **more).material
    assert type(material) is gp.PBR
    for name, value in expected.items():
        assert np.allclose(getattr(material, name), value, atol=1e-4), name


def test_unlit(dressed):
    material = dressed(Gltf(), **RED, extensions={"KHR_materials_unlit": {}}).material
    assert (type(material), material.linear_color.tolist()) == (gp.Unlit, [0.5, 0, 0, 0.5])


def test_the_default_material_is_a_rough_white_metal(read):
    material = only(read("a.glb", Gltf().show().glb())).material
    assert (material.metallic, material.roughness, *material.linear_color) == (1,) * 6


def test_masks_and_sides(dressed):
    material = dressed(Gltf(), alphaMode="MASK", alphaCutoff=0.25, doubleSided=True).material
    assert (material.alpha_mode, material.alpha_cutoff, material.double_sided) == ("mask", 0.25, 1)


def test_all_maps_share_one_image(dressed):
    file = Gltf()
    info = {"index": file.texture(image_bytes())}
    material = dressed(
        file,
        pbrMetallicRoughness={"baseColorTexture": info, "metallicRoughnessTexture": info},
        normalTexture=info | {"scale": 2},
        occlusionTexture=info | {"strength": 0.5, "texCoord": 1},
        emissiveTexture=info,
        extensions={"KHR_materials_transmission": {"transmissionTexture": info}},
    ).material
    assert len(material.textures) == 6
    assert len({texture.image for texture in material.textures.values()}) == 1
    assert (material.normal_scale, material.occlusion_strength) == (2, 0.5)
    assert (material.texture.uv_set, material.occlusion_texture.uv_set) == (0, 1)


@pytest.mark.parametrize("has_normals", [True, False])
def test_tangents_count_only_beside_normals(read, has_normals):
    file = Gltf()
    given = {"TANGENT": [0, 1, 0, -1], "TEXCOORD_0": [0, 0]} | dict(
        [("NORMAL", [0, 0, 1])] * has_normals
    )
    material = file.add("materials", normalTexture={"index": file.texture(image_bytes())})
    file.show(attributes={k: file.accessor([v] * 3) for k, v in given.items()}, material=material)
    tangents = only(read("a.glb", file.glb())).mesh.tangents
    assert (tangents == [0, 1, 0, -1]).all() if has_normals else tangents is None


def test_a_glossy_gold_texture_becomes_a_metal(dressed):
    file = Gltf()
    gold = {"index": file.texture(image_bytes((255, 188, 0, 204), mode="RGBA"))}
    black = {"index": file.texture(image_bytes("black"))}
    glossy = {"diffuseTexture": black, "specularGlossinessTexture": gold}
    material = dressed(file, extensions={"KHR_materials_pbrSpecularGlossiness": glossy}).material
    assert first_texel(material) == [1, 0.5, 0, 1]
    surface = material.metallic_roughness_texture.mipmap(False).levels[0][0, 0] / 65535
    assert np.allclose(surface[1:3] * (material.roughness, material.metallic), [0.2, 1])


@pytest.mark.parametrize(
    ("sampler", "wrap", "mixing"),
    [
        ({}, ("repeat", "repeat"), "trilinear"),
        ({"wrapS": 33071, "wrapT": 33648, "minFilter": 9729}, ("clamp", "mirror"), "bilinear"),
        ({"magFilter": 9728}, ("repeat", "repeat"), "nearest"),
    ],
)
def test_samplers(dressed, sampler, wrap, mixing):
    file = Gltf()
    file.texture(image_bytes(), sampler=file.add("samplers", **sampler))
    texture = dressed(file, **base_texture()).material.texture
    assert (texture.wrap, texture.filter) == (wrap, mixing)


def test_webp(dressed):
    file = Gltf()
    image = file.add("images", bufferView=file.view(image_bytes("blue", "WEBP")))
    file.add("textures", extensions={"EXT_texture_webp": {"source": image}})
    assert first_texel(dressed(file, **base_texture()).material) == [0, 0, 1, 1]


@pytest.mark.parametrize("number", [0, 1, 2])
def test_the_uv_set_and_transform(dressed, number):
    file = Gltf()
    file.texture(image_bytes())
    transform = {"texCoord": number, "scale": [2, 1], "rotation": np.pi / 2, "offset": [5, 7]}
    node = dressed(file, **base_texture(extensions={"KHR_texture_transform": transform}))
    texture = node.material.texture
    assert ((node.mesh.uvs, node.mesh.uvs2)[texture.uv_set] == [number, 0]).all()
    assert np.allclose(texture.transform @ [1, 3, 1], [8, 5])


@pytest.mark.parametrize(
    ("image", "info", "problem"),
    [
        (b"no image", {}, r"images\[0\] is left out"),
        (image_bytes()[:45], {}, r"images\[0\] is left out"),
        (image_bytes(), {"texCoord": 3}, "has no uvs"),
    ],
    ids=["garbage", "truncated", "no uvs"],
)
def test_an_unusable_texture_warns_and_leaves_a_model(dressed, image, info, problem):
    file = Gltf()
    file.texture(image)
    with pytest.warns(gp.Warning, match=problem):
        assert dressed(file, **base_texture(**info)).material.texture is None
